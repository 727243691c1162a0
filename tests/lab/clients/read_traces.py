"""Prints the spans of the OTLP export in a file, as JSON."""

import json
import sys
from pathlib import Path

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

export = ExportTraceServiceRequest.FromString(Path(sys.argv[1]).read_bytes())
spans = [span for resource in export.resource_spans for scope in resource.scope_spans for span in scope.spans]
names = {span.span_id: span.name for span in spans}
spans.sort(key=lambda span: span.start_time_unix_nano)
print(
    json.dumps(
        [{"name": one.name, "parent": names.get(one.parent_span_id), "all": str(one)} for one in spans]
    )
)
