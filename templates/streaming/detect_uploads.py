"""Detects objects in each photo or video as it is uploaded to a bucket, and appends a row to a BigQuery table.

    gcloud storage buckets notifications create gs://UPLOADS --topic=uploads --event-types=OBJECT_FINALIZE
    gcloud pubsub subscriptions create odd --topic=uploads
    python detect_uploads.py --subscription projects/PROJECT/subscriptions/odd \\
        --model gs://BUCKET/products.odd --table PROJECT:DATASET.finds \\
        --runner DataflowRunner --project PROJECT --region REGION --temp_location gs://BUCKET/temp \\
        --sdk_container_image IMAGE --sdk_location container

It needs the `dataflow` extra, and the image that ../dataflow/build.sh makes. Pub/Sub may deliver a notification twice,
so take the latest row of each photo.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.io.gcp.pubsub import PubsubMessage
from apache_beam.options.pipeline_options import PipelineOptions

from odd_core import Row
from odd_core.imaging.kinds import is_media
from odd_transforms import DetectObjects

SCHEMA = {
    "fields": [
        {"name": "photo", "type": "STRING"},
        {"name": "time", "type": "TIMESTAMP"},
        {"name": "model", "type": "STRING"},
        {"name": "error", "type": "STRING"},
        {
            "name": "detections",
            "type": "RECORD",
            "mode": "REPEATED",
            "fields": [
                {"name": "object", "type": "STRING"},
                {"name": "score", "type": "FLOAT64"},
                {"name": "box", "type": "FLOAT64", "mode": "REPEATED"},
                {"name": "times", "type": "FLOAT64", "mode": "REPEATED"},
                {"name": "page", "type": "INT64"},
            ],
        },
    ]
}


def uploaded(notification: PubsubMessage) -> Iterator[str]:
    about = notification.attributes
    if about.get("eventType") == "OBJECT_FINALIZE" and is_media(about["objectId"]):
        yield f"gs://{about['bucketId']}/{about['objectId']}"


def to_record(row: Row) -> dict[str, Any]:
    finds = [
        {"object": f.object, "score": f.score, "box": list(f.box), "times": list(f.times or ()), "page": f.page}
        for f in row.detections
    ]
    return {
        "photo": row.photo,
        "time": row.time.isoformat(),
        "model": row.model,
        "error": row.error,
        "detections": finds,
    }


def records(notifications: beam.PCollection, model: str) -> beam.PCollection:
    return notifications | beam.FlatMap(uploaded) | DetectObjects(model) | beam.Map(to_record)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    for name in ("--subscription", "--model", "--table"):
        parser.add_argument(name, required=True)
    args, beam_args = parser.parse_known_args()
    pipeline = beam.Pipeline(options=PipelineOptions(beam_args, streaming=True))
    notifications = pipeline | beam.io.ReadFromPubSub(subscription=args.subscription, with_attributes=True)
    records(notifications, args.model) | beam.io.WriteToBigQuery(args.table, schema=SCHEMA)
    pipeline.run()


if __name__ == "__main__":
    main()
