//! The Kafka specialist.

mod admin;
mod changes;
mod clusters;
mod lag;
mod live;
mod names;
mod prelude;
mod reads;
mod recording;
mod triage;

use orrery_core::Specialist;

pub use self::{
    admin::{
        Admin, Broker, ClusterState, Group, Member, Offsets, Partition, Position, Topic, TopicSetting, Write,
    },
    clusters::Clusters,
    live::KafkaSettings,
    recording::Recording,
};
use self::{
    changes::{configs, groups as group_changes, offsets, topics as topic_changes},
    reads::{groups, topics},
};

const BRIEF: &str = "\
Kafka: rank_consumer_lag shows every group at once. Lag with no members means that the consumer is down, so look \
at where it runs. Offsets can be reset only while a group has no members.";

const KEYWORDS: &str = "broker producer produce consume consuming retention isr insync rebalance rebalancing lagging laggy \
    behind backlog message replication replicated rf urp leader compaction compacted compression cleanup rewind replay skip \
    poison earliest dlq member cg kraft controller";

pub fn specialist(clusters: Clusters) -> Specialist {
    Specialist::new("kafka", "Kafka", "Kafka brokers, topics, consumer groups, lag and offsets")
        .brief(BRIEF)
        .keywords(KEYWORDS)
        .through(clusters)
        .probe::<topics::GetKafkaClusterHealth>()
        .read::<topics::ListKafkaTopics>()
        .read::<topics::GetTopicMetadata>()
        .read::<topics::GetTopicConfig>()
        .read::<groups::ListConsumerGroups>()
        .read::<groups::DescribeConsumerGroups>()
        .read::<groups::GetConsumerLag>()
        .read::<groups::RankConsumerLag>()
        .change::<topic_changes::CreateKafkaTopic>()
        .change::<topic_changes::UpdateKafkaPartitions>()
        .change::<configs::TuneTopicConfig>()
        .change::<configs::AlterTopicConfig>()
        .change::<topic_changes::DeleteKafkaTopic>()
        .change::<offsets::ResetConsumerGroupOffsets>()
        .change::<group_changes::DeleteConsumerGroup>()
        .collector::<triage::Triage>()
        .build()
}
