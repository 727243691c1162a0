//! Deleting a consumer group.

use orrery_core::{ApplyPermit, Change, Effect, Guard, Plans, Proposal};

use crate::{Write, prelude::*};

/// Deletes a consumer group that has no members, with its committed offsets.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct DeleteConsumerGroup {
    group_id: GroupId,
}

impl Change<Kafka> for DeleteConsumerGroup {
    const NAME: &str = "delete_consumer_group";
    const GUARD: Guard = Guard::Destructive;
    const REASON: &str = "forgets a group's place in every topic";

    type Plan = ();

    fn object(&self) -> Object {
        self.group_id.object()
    }

    async fn preview(&self, kafka: &Kafka) -> Result<Proposal<()>> {
        kafka.idle_group(&self.group_id).await?;
        let committed = kafka.committed(&self.group_id).await?;
        let before: Value = committed
            .iter()
            .map(|((topic, partition), offset)| (format!("{topic}[{partition}]"), *offset))
            .collect();
        let restart = "If its consumers return, auto.offset.reset decides whether they skip messages or read them again.";
        Ok(Proposal::new(format!("Delete consumer group {}", self.group_id), &before, ())
            .diff(&before, &Value::Null)
            .impact([restart.into()]))
    }

    async fn apply(&self, kafka: &Kafka, permit: &ApplyPermit, _: Plans<()>) -> Result<String> {
        kafka.write(Write::DeleteGroup(self.group_id.to_string()), permit).await?;
        Ok(format!("Kafka deleted consumer group {}.", self.group_id))
    }

    async fn observe(&self, kafka: &Kafka, (): ()) -> Result<Effect> {
        Ok(match kafka.groups(vec![self.group_id.to_string()]).await?.pop() {
            None => Effect::Holds("the group is gone".into()),
            Some(group) => {
                Effect::Absent(format!("the group exists, with {}", count(group.members.len(), "member")))
            }
        })
    }
}
