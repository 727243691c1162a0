//! librdkafka's admin requests, which block. This is the only `unsafe` code in Orrery.
//!
//! Three rules of that library make every block here sound:
//!
//! 1. A request copies its arguments, so they need live only until it has been sent.
//! 2. Whatever is read from a result belongs to its event, and is copied out while the [`Owned`] event lives.
//! 3. An event that carries no error is the result of the one request that was sent to its private queue.

use std::{
    collections::BTreeMap,
    ffi::{CStr, CString, c_char},
    ptr::{null, null_mut},
};

use rdkafka::{
    bindings::{rd_kafka_admin_op_t as Op, *},
    error::RDKafkaErrorCode as Code,
};

use super::{Failure, TIMEOUT, connection::Connection};
use crate::{Broker, ClusterState, Group, Member, Offsets, Partition, Position, Topic, TopicSetting, Write};

type Result<T> = std::result::Result<T, Failure>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Real,
    ValidateOnly,
}

/// Stops OpenSSL from freeing its state at exit, which librdkafka's threads may still be using then.
pub(super) fn keep_openssl_alive() {
    const NO_ATEXIT: u64 = 0x0008_0000;
    unsafe extern "C" {
        fn OPENSSL_init_crypto(options: u64, settings: *const std::ffi::c_void) -> std::ffi::c_int;
    }
    // SAFETY: that is its signature, its settings may be null, and it may be called repeatedly from any thread.
    unsafe { OPENSSL_init_crypto(NO_ATEXIT, null()) };
}

/// A librdkafka object, with the function that frees it.
struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    /// Constructors give null for arguments that are out of range.
    fn new(pointer: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Result<Self> {
        if pointer.is_null() { Err(invalid("a value is out of range")) } else { Ok(Self(pointer, destroy)) }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer is not null, is ours alone, and came with its destructor.
        unsafe { (self.1)(self.0) }
    }
}

fn invalid(message: &str) -> Failure {
    Failure { code: Code::InvalidArgument, message: message.into() }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| invalid("a value contains a NUL byte"))
}

unsafe fn string(pointer: *const c_char) -> Option<String> {
    // SAFETY: the caller passes null or a C string.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}

/// The items of an array that `accessor` reads from `owner`.
unsafe fn array<O, T>(
    owner: *const O,
    accessor: unsafe extern "C" fn(*const O, *mut usize) -> *mut *const T,
) -> Vec<*const T> {
    let mut length = 0;
    // SAFETY: the accessor gives `length` pointers, which are read only if there are any.
    unsafe {
        let first = accessor(owner, &raw mut length);
        (0..length).map(|index| *first.add(index)).collect()
    }
}

unsafe fn check(code: rd_kafka_resp_err_t, message: *const c_char) -> Result<()> {
    let code = Code::from(code);
    if code == Code::NoError {
        return Ok(());
    }
    // SAFETY: the caller passes null or a C string.
    let said = unsafe { string(message) }.filter(|said| !said.is_empty());
    Err(Failure { code, message: said.unwrap_or_else(|| code.to_string()) })
}

unsafe fn check_error(error: *const rd_kafka_error_t) -> Result<()> {
    // SAFETY: the caller passes null or a live error.
    unsafe {
        if error.is_null() { Ok(()) } else { check(rd_kafka_error_code(error), rd_kafka_error_string(error)) }
    }
}

/// Sends one request and waits for its result.
fn request(
    connection: &Connection,
    op: Op,
    effect: Effect,
    send: impl FnOnce(*mut rd_kafka_t, *const rd_kafka_AdminOptions_t, *mut rd_kafka_queue_t),
) -> Result<Owned<rd_kafka_event_t>> {
    let (client, timeout) = (connection.client().native_ptr(), TIMEOUT.as_millis() as i32);
    // SAFETY: the borrowed connection keeps the client alive, and an error buffer of no length is not written.
    unsafe {
        let queue = Owned::new(rd_kafka_queue_new(client), rd_kafka_queue_destroy)?;
        let options = Owned::new(rd_kafka_AdminOptions_new(client, op), rd_kafka_AdminOptions_destroy)?;
        check(rd_kafka_AdminOptions_set_request_timeout(options.0, timeout, null_mut(), 0), null())?;
        if effect == Effect::ValidateOnly {
            check(rd_kafka_AdminOptions_set_validate_only(options.0, 1, null_mut(), 0), null())?;
        }
        send(client, options.0, queue.0);
        let event = Owned::new(rd_kafka_queue_poll(queue.0, timeout + 1000), rd_kafka_event_destroy)
            .map_err(|_| Failure { code: Code::OperationTimedOut, message: "timed out".into() })?;
        check(rd_kafka_event_error(event.0), rd_kafka_event_error_string(event.0))?;
        Ok(event)
    }
}

fn partition_list<'a>(
    offsets: impl Iterator<Item = (&'a (String, i32), i64)>,
) -> Result<Owned<rd_kafka_topic_partition_list_t>> {
    // SAFETY: each element is written before the next is added, which may move it.
    unsafe {
        let list = Owned::new(rd_kafka_topic_partition_list_new(0), rd_kafka_topic_partition_list_destroy)?;
        for ((topic, partition), offset) in offsets {
            (*rd_kafka_topic_partition_list_add(list.0, c_string(topic)?.as_ptr(), *partition)).offset =
                offset;
        }
        Ok(list)
    }
}

/// A partition with its offset, or its error.
unsafe fn element(element: *const rd_kafka_topic_partition_t) -> Result<((String, i32), i64)> {
    // SAFETY: the caller passes a live element.
    unsafe {
        let element = &*element;
        check(element.err, null())
            .map(|()| ((string(element.topic).unwrap_or_default(), element.partition), element.offset))
    }
}

unsafe fn elements(list: *const rd_kafka_topic_partition_list_t) -> Result<Offsets> {
    // SAFETY: the caller passes null or a live list, which has `cnt` elements.
    unsafe {
        list.as_ref()
            .into_iter()
            .flat_map(|list| (0..list.cnt as usize).map(|index| element(list.elems.add(index))))
            .collect()
    }
}

/// The offsets in results about groups, or the first error among them.
unsafe fn group_results(results: Vec<*const rd_kafka_group_result_t>) -> Result<Offsets> {
    // SAFETY: the caller passes live results.
    results.into_iter().try_fold(Offsets::new(), |_, result| unsafe {
        check_error(rd_kafka_group_result_error(result))?;
        elements(rd_kafka_group_result_partitions(result))
    })
}

unsafe fn topic_results(results: Vec<*const rd_kafka_topic_result_t>) -> Result<()> {
    // SAFETY: the caller passes live results.
    results.into_iter().try_for_each(|one| unsafe {
        check(rd_kafka_topic_result_error(one), rd_kafka_topic_result_error_string(one))
    })
}

fn topic_resource(topic: &str) -> Result<Owned<rd_kafka_ConfigResource_t>> {
    // SAFETY: rule 1.
    let resource = unsafe {
        rd_kafka_ConfigResource_new(
            rd_kafka_ResourceType_t::RD_KAFKA_RESOURCE_TOPIC,
            c_string(topic)?.as_ptr(),
        )
    };
    Owned::new(resource, rd_kafka_ConfigResource_destroy)
}

unsafe fn check_resource(resource: *const rd_kafka_ConfigResource_t) -> Result<()> {
    // SAFETY: the caller passes a live resource.
    unsafe { check(rd_kafka_ConfigResource_error(resource), rd_kafka_ConfigResource_error_string(resource)) }
}

pub(super) fn cluster(connection: &Connection) -> Result<ClusterState> {
    // SAFETY: rules 2 and 3.
    unsafe {
        let event = request(
            connection,
            Op::RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER,
            Effect::Real,
            |client, options, queue| {
                rd_kafka_DescribeCluster(client, options, queue);
            },
        )?;
        let brokers = array(event.0, rd_kafka_DescribeCluster_result_nodes).into_iter().map(|node| Broker {
            id: rd_kafka_Node_id(node),
            address: format!(
                "{}:{}",
                string(rd_kafka_Node_host(node)).unwrap_or_default(),
                rd_kafka_Node_port(node)
            ),
        });
        let id = string(rd_kafka_DescribeCluster_result_cluster_id(event.0)).unwrap_or_default();
        Ok(ClusterState { id, brokers: brokers.collect() })
    }
}

pub(super) fn topic(connection: &Connection, name: &str) -> Result<Option<Topic>> {
    let c_name = c_string(name)?;
    // SAFETY: rules 1 to 3. A partition's leader may be null, and is checked.
    unsafe {
        let names = Owned::new(
            rd_kafka_TopicCollection_of_topic_names(&mut c_name.as_ptr(), 1),
            rd_kafka_TopicCollection_destroy,
        )?;
        let event = request(
            connection,
            Op::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS,
            Effect::Real,
            |client, options, queue| {
                rd_kafka_DescribeTopics(client, names.0, options, queue);
            },
        )?;
        let Some(topic) = array(event.0, rd_kafka_DescribeTopics_result_topics).pop() else {
            return Ok(None);
        };
        match check_error(rd_kafka_TopicDescription_error(topic)) {
            Err(failure) if failure.code == Code::UnknownTopicOrPartition => return Ok(None),
            checked => checked?,
        }
        let ids = |nodes: Vec<_>| nodes.into_iter().map(|node| rd_kafka_Node_id(node)).collect();
        let partitions =
            array(topic, rd_kafka_TopicDescription_partitions).into_iter().map(|partition| Partition {
                id: rd_kafka_TopicPartitionInfo_partition(partition),
                leader: rd_kafka_TopicPartitionInfo_leader(partition)
                    .as_ref()
                    .map(|node| rd_kafka_Node_id(node))
                    .filter(|id| *id >= 0),
                replicas: ids(array(partition, rd_kafka_TopicPartitionInfo_replicas)),
                in_sync: ids(array(partition, rd_kafka_TopicPartitionInfo_isr)),
            });
        let mut partitions: Vec<_> = partitions.collect();
        partitions.sort_by_key(|partition| partition.id);
        let id =
            string(rd_kafka_Uuid_base64str(rd_kafka_TopicDescription_topic_id(topic))).unwrap_or_default();
        Ok(Some(Topic { name: name.into(), id, partitions }))
    }
}

pub(super) fn settings(
    connection: &Connection,
    topics: &[String],
    keys: &[&str],
) -> Result<BTreeMap<String, Vec<TopicSetting>>> {
    let resources = topics.iter().map(|topic| topic_resource(topic)).collect::<Result<Vec<_>>>()?;
    let mut pointers: Vec<_> = resources.iter().map(|resource| resource.0).collect();
    // SAFETY: rules 1 to 3.
    unsafe {
        // A resource with entries asks for only those keys.
        for (resource, key) in
            pointers.iter().flat_map(|resource| keys.iter().map(move |key| (resource, key)))
        {
            check(
                rd_kafka_ConfigResource_set_config(*resource, c_string(key)?.as_ptr(), c"".as_ptr()),
                null(),
            )?;
        }
        let event = request(
            connection,
            Op::RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS,
            Effect::Real,
            |client, options, queue| {
                rd_kafka_DescribeConfigs(client, pointers.as_mut_ptr(), pointers.len(), options, queue);
            },
        )?;
        let mut all = BTreeMap::new();
        for described in array(event.0, rd_kafka_DescribeConfigs_result_resources) {
            match check_resource(described) {
                Err(failure) if failure.code == Code::UnknownTopicOrPartition => continue,
                checked => checked?,
            }
            let settings =
                array(described, rd_kafka_ConfigResource_configs).into_iter().map(|entry| TopicSetting {
                    name: string(rd_kafka_ConfigEntry_name(entry)).unwrap_or_default(),
                    value: string(rd_kafka_ConfigEntry_value(entry)),
                    overridden: rd_kafka_ConfigEntry_source(entry)
                        == rd_kafka_ConfigSource_t::RD_KAFKA_CONFIG_SOURCE_DYNAMIC_TOPIC_CONFIG,
                });
            let mut settings: Vec<_> = settings.collect();
            settings.sort_by(|a, b| a.name.cmp(&b.name));
            all.insert(string(rd_kafka_ConfigResource_name(described)).unwrap_or_default(), settings);
        }
        Ok(all)
    }
}

pub(super) fn group_ids(connection: &Connection) -> Result<Vec<String>> {
    // SAFETY: rules 2 and 3.
    unsafe {
        let event = request(
            connection,
            Op::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS,
            Effect::Real,
            |client, options, queue| {
                rd_kafka_ListConsumerGroups(client, options, queue);
            },
        )?;
        // A list that lacks one broker's groups would pass for the whole.
        array(event.0, rd_kafka_ListConsumerGroups_result_errors)
            .into_iter()
            .try_for_each(|error| check_error(error))?;
        let groups = array(event.0, rd_kafka_ListConsumerGroups_result_valid).into_iter();
        let mut ids: Vec<_> =
            groups.filter_map(|group| string(rd_kafka_ConsumerGroupListing_group_id(group))).collect();
        ids.sort();
        ids.dedup();
        Ok(ids)
    }
}

pub(super) fn groups(connection: &Connection, ids: &[String]) -> Result<Vec<Group>> {
    let ids = ids.iter().map(|id| c_string(id)).collect::<Result<Vec<_>>>()?;
    let mut pointers: Vec<_> = ids.iter().map(|id| id.as_ptr()).collect();
    // SAFETY: rules 1 to 3. Members are indexed below their count.
    unsafe {
        let event = request(
            connection,
            Op::RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS,
            Effect::Real,
            |client, options, queue| {
                rd_kafka_DescribeConsumerGroups(
                    client,
                    pointers.as_mut_ptr(),
                    pointers.len(),
                    options,
                    queue,
                );
            },
        )?;
        let mut groups = Vec::new();
        for group in array(event.0, rd_kafka_DescribeConsumerGroups_result_groups) {
            match check_error(rd_kafka_ConsumerGroupDescription_error(group)) {
                Err(failure) if failure.code == Code::GroupIdNotFound => continue,
                checked => checked?,
            }
            let members = (0..rd_kafka_ConsumerGroupDescription_member_count(group)).map(|index| {
                let member = rd_kafka_ConsumerGroupDescription_member(group, index);
                let assigned = elements(rd_kafka_MemberAssignment_partitions(
                    rd_kafka_MemberDescription_assignment(member),
                ))?;
                Ok(Member {
                    id: string(rd_kafka_MemberDescription_consumer_id(member)).unwrap_or_default(),
                    client_id: string(rd_kafka_MemberDescription_client_id(member)).unwrap_or_default(),
                    host: string(rd_kafka_MemberDescription_host(member))
                        .unwrap_or_default()
                        .replace('/', ""),
                    assigned: assigned.into_keys().collect(),
                })
            });
            groups.push(Group {
                id: string(rd_kafka_ConsumerGroupDescription_group_id(group)).unwrap_or_default(),
                state: string(rd_kafka_consumer_group_state_name(rd_kafka_ConsumerGroupDescription_state(
                    group,
                )))
                .unwrap_or_default(),
                members: members.collect::<Result<_>>()?,
            });
        }
        // That is how brokers describe a group that they have never heard of.
        groups.retain(|group| group.state != "Dead");
        groups.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(groups)
    }
}

pub(super) fn committed(connection: &Connection, group: &str) -> Result<Offsets> {
    // SAFETY: rules 1 to 3. A null list asks for every partition.
    unsafe {
        let query = rd_kafka_ListConsumerGroupOffsets_new(c_string(group)?.as_ptr(), null());
        let mut query = Owned::new(query, rd_kafka_ListConsumerGroupOffsets_destroy)?;
        let event = request(
            connection,
            Op::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS,
            Effect::Real,
            |client, options, queue| {
                rd_kafka_ListConsumerGroupOffsets(client, &raw mut query.0, 1, options, queue);
            },
        )?;
        let mut offsets = group_results(array(event.0, rd_kafka_ListConsumerGroupOffsets_result_groups))?;
        offsets.retain(|_, offset| *offset >= 0);
        Ok(offsets)
    }
}

pub(super) fn offsets(
    connection: &Connection,
    partitions: &[(String, i32)],
    position: Position,
) -> Result<Offsets> {
    let wanted = match position {
        Position::Earliest => rd_kafka_OffsetSpec_t::RD_KAFKA_OFFSET_SPEC_EARLIEST as i64,
        Position::Latest => rd_kafka_OffsetSpec_t::RD_KAFKA_OFFSET_SPEC_LATEST as i64,
        Position::Time(milliseconds) => milliseconds.max(0),
    };
    let list = partition_list(partitions.iter().map(|partition| (partition, wanted)))?;
    // SAFETY: rules 1 to 3.
    unsafe {
        let event = request(
            connection,
            Op::RD_KAFKA_ADMIN_OP_LISTOFFSETS,
            Effect::Real,
            |client, options, queue| {
                rd_kafka_ListOffsets(client, list.0, options, queue);
            },
        )?;
        let found = array(event.0, rd_kafka_ListOffsets_result_infos).into_iter();
        let found = found.map(|info| element(rd_kafka_ListOffsetsResultInfo_topic_partition(info)));
        match position {
            // For a time, a partition left out means that it has no later message, so an error must not look alike.
            Position::Time(_) => found.filter(|one| !matches!(one, Ok((_, ..0)))).collect(),
            _ => Ok(found.flatten().filter(|(_, offset)| *offset >= 0).collect()),
        }
    }
}

pub(super) fn write(connection: &Connection, write: &Write, effect: Effect) -> Result<()> {
    // SAFETY: rules 1 to 3, and an error buffer of no length is not written.
    unsafe {
        match write {
            Write::CreateTopic { name, partitions, replication } => {
                let topic = rd_kafka_NewTopic_new(
                    c_string(name)?.as_ptr(),
                    *partitions,
                    replication.unwrap_or(-1),
                    null_mut(),
                    0,
                );
                let mut topic = Owned::new(topic, rd_kafka_NewTopic_destroy)?;
                let event = request(
                    connection,
                    Op::RD_KAFKA_ADMIN_OP_CREATETOPICS,
                    effect,
                    |client, options, queue| {
                        rd_kafka_CreateTopics(client, &raw mut topic.0, 1, options, queue);
                    },
                )?;
                topic_results(array(event.0, rd_kafka_CreateTopics_result_topics))
            }
            Write::GrowTopic { name, partitions } => {
                let grown =
                    rd_kafka_NewPartitions_new(c_string(name)?.as_ptr(), *partitions as usize, null_mut(), 0);
                let mut grown = Owned::new(grown, rd_kafka_NewPartitions_destroy)?;
                let event = request(
                    connection,
                    Op::RD_KAFKA_ADMIN_OP_CREATEPARTITIONS,
                    effect,
                    |client, options, queue| {
                        rd_kafka_CreatePartitions(client, &raw mut grown.0, 1, options, queue);
                    },
                )?;
                topic_results(array(event.0, rd_kafka_CreatePartitions_result_topics))
            }
            Write::Configure { topic, key, value } => {
                use rd_kafka_AlterConfigOpType_t::{
                    RD_KAFKA_ALTER_CONFIG_OP_TYPE_DELETE, RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET,
                };
                let (mut resource, value) =
                    (topic_resource(topic)?, value.as_deref().map(c_string).transpose()?);
                let (how, value) =
                    value.as_ref().map_or((RD_KAFKA_ALTER_CONFIG_OP_TYPE_DELETE, null()), |value| {
                        (RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET, value.as_ptr())
                    });
                let error = rd_kafka_ConfigResource_add_incremental_config(
                    resource.0,
                    c_string(key)?.as_ptr(),
                    how,
                    value,
                );
                if let Ok(error) = Owned::new(error, rd_kafka_error_destroy) {
                    return check_error(error.0);
                }
                let event = request(
                    connection,
                    Op::RD_KAFKA_ADMIN_OP_INCREMENTALALTERCONFIGS,
                    effect,
                    |client, options, queue| {
                        rd_kafka_IncrementalAlterConfigs(client, &raw mut resource.0, 1, options, queue);
                    },
                )?;
                array(event.0, rd_kafka_IncrementalAlterConfigs_result_resources)
                    .into_iter()
                    .try_for_each(|one| check_resource(one))
            }
            // Kafka cannot rehearse the rest.
            _ if effect == Effect::ValidateOnly => Ok(()),
            Write::DeleteTopic(name) => {
                let mut topic = Owned::new(
                    rd_kafka_DeleteTopic_new(c_string(name)?.as_ptr()),
                    rd_kafka_DeleteTopic_destroy,
                )?;
                let event = request(
                    connection,
                    Op::RD_KAFKA_ADMIN_OP_DELETETOPICS,
                    effect,
                    |client, options, queue| {
                        rd_kafka_DeleteTopics(client, &raw mut topic.0, 1, options, queue);
                    },
                )?;
                topic_results(array(event.0, rd_kafka_DeleteTopics_result_topics))
            }
            Write::Commit { group, offsets } => {
                let list = partition_list(offsets.iter().map(|(partition, offset)| (partition, *offset)))?;
                let commit = rd_kafka_AlterConsumerGroupOffsets_new(c_string(group)?.as_ptr(), list.0);
                let mut commit = Owned::new(commit, rd_kafka_AlterConsumerGroupOffsets_destroy)?;
                let event = request(
                    connection,
                    Op::RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS,
                    effect,
                    |client, options, queue| {
                        rd_kafka_AlterConsumerGroupOffsets(client, &raw mut commit.0, 1, options, queue);
                    },
                )?;
                group_results(array(event.0, rd_kafka_AlterConsumerGroupOffsets_result_groups)).map(drop)
            }
            Write::DeleteGroup(id) => {
                let mut group = Owned::new(
                    rd_kafka_DeleteGroup_new(c_string(id)?.as_ptr()),
                    rd_kafka_DeleteGroup_destroy,
                )?;
                let event = request(
                    connection,
                    Op::RD_KAFKA_ADMIN_OP_DELETEGROUPS,
                    effect,
                    |client, options, queue| {
                        rd_kafka_DeleteGroups(client, &raw mut group.0, 1, options, queue);
                    },
                )?;
                group_results(array(event.0, rd_kafka_DeleteGroups_result_groups)).map(drop)
            }
        }
    }
}
