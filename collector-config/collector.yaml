# OpenTelemetry Collector (contrib distribution): OTLP in; out to Jaeger, and to files that
# `swaycheck diff` reads. Agents need the variables in agent.env. See docs/guides/jaeger.md.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:COLLECTOR_LISTEN_HOST:-127.0.0.1}:${env:COLLECTOR_GRPC_PORT:-4317}
        # An SDK batches by count, and 512 spans that carry prompts can pass the default of 4 MiB.
        max_recv_msg_size_mib: 64
      http:
        endpoint: ${env:COLLECTOR_LISTEN_HOST:-127.0.0.1}:${env:COLLECTOR_HTTP_PORT:-4318}
        max_request_body_size: 67108864

processors:
  # Over the limit, senders are told to retry.
  memory_limiter:
    check_interval: 1s
    limit_mib: 1024
    spike_limit_mib: 256

exporters:
  otlp_grpc/jaeger:
    endpoint: ${env:JAEGER_HOST:-127.0.0.1}:${env:JAEGER_GRPC_PORT:-14317}
    tls:
      insecure: true
    timeout: 30s
    retry_on_failure:
      initial_interval: 1s
      max_interval: 10s
      max_elapsed_time: 0s # Never give up: the queue holds spans until Jaeger is back.
    # Batching is done here, after the queue. The batch processor would acknowledge spans that are
    # still only in memory, and cannot bound a batch in bytes.
    sending_queue:
      storage: file_storage
      sizer: bytes
      queue_size: 1073741824
      batch:
        sizer: bytes
        flush_timeout: 200ms
        min_size: 1048576
        max_size: 67000000 # Just under what jaeger.yaml accepts.

  file:
    path: ${env:COLLECTOR_DATA:-data}/traces/spans.jsonl
    create_directory: true
    directory_permissions: "0700"
    # With rotation, writes are unbuffered and a restart appends. Without it, a restart truncates.
    rotation:
      max_megabytes: 256
      max_backups: 40

  # Some instrumentors send a call's messages as log records, and not on its span.
  file/logs:
    path: ${env:COLLECTOR_DATA:-data}/traces/logs.jsonl
    create_directory: true
    directory_permissions: "0700"
    rotation:
      max_megabytes: 256
      max_backups: 40

extensions:
  file_storage:
    directory: ${env:COLLECTOR_DATA:-data}/queue
    create_directory: true
    directory_permissions: "0700"
    compaction:
      directory: ${env:COLLECTOR_DATA:-data}/queue
      on_rebound: true
      cleanup_on_start: true

service:
  extensions: [file_storage]
  pipelines:
    # No sampling: a thinned study is a biased one.
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [file, otlp_grpc/jaeger]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [file/logs]
  telemetry:
    metrics:
      level: none
