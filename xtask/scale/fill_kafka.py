"""Part of kafka.sh: fill_kafka.py BOOTSTRAP PARTITIONS TOPICS GROUPS"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic  # type: ignore[attr-defined]

CLIENT: dict[str, Any] = {"bootstrap.servers": sys.argv[1], "allow.auto.create.topics": False, "log_level": 3}
PARTITIONS, TOPICS, GROUPS = map(int, sys.argv[2:5])
if min(PARTITIONS, TOPICS, GROUPS) < 1 or PARTITIONS % TOPICS:
    sys.exit("sizes must be positive, and PARTITIONS a multiple of TOPICS")
WIDTH = PARTITIONS // TOPICS
NAMES = [f"scale-topic-{number}" for number in range(TOPICS)]


def add_topics() -> None:
    """Ten at a time, each lot written to before the next, so no broker falls far behind the controller."""
    admin = AdminClient(CLIENT)
    producer = Producer({**CLIENT, "message.timeout.ms": 90000})
    errors: list[KafkaError] = []

    def delivered(error: KafkaError | None, _: Message) -> None:
        if error:
            errors.append(error)

    for first in range(0, TOPICS, 10):
        names = NAMES[first : first + 10]
        topics = [NewTopic(name, WIDTH, 1, config={"segment.index.bytes": "4096"}) for name in names]
        for created in admin.create_topics(topics, operation_timeout=60, request_timeout=70).values():
            created.result()
        for name in names:
            for partition in range(WIDTH):
                for order in range(2):
                    producer.produce(
                        name, f'{{"order": {order}}}', partition=partition, on_delivery=delivered
                    )
        if producer.flush(100) or errors:
            sys.exit(f"could not produce: {errors[:1]}")


def add_group(number: int) -> None:
    """Committing without joining leaves the group empty."""
    consumer = Consumer({**CLIENT, "group.id": f"scale-group-{number}", "enable.auto.commit": False})
    offsets = [TopicPartition(NAMES[number % TOPICS], partition, 1) for partition in range(WIDTH)]
    end = time.monotonic() + 60
    try:
        while True:
            try:
                for committed in consumer.commit(offsets=offsets, asynchronous=False):
                    if committed.error:
                        raise KafkaException(committed.error)
                return
            except KafkaException:  # a fresh cluster's coordinators are still loading
                if time.monotonic() > end:
                    raise
                time.sleep(0.5)
    finally:
        consumer.close()


add_topics()
with ThreadPoolExecutor(25) as pool:
    list(pool.map(add_group, range(GROUPS)))
