# Jaeger v2: OTLP in, with the UI and its API on port 16686. See docs/guides/jaeger.md.

receivers:
  otlp:
    protocols:
      # Not 4317 and 4318, so that Jaeger and the Collector can share a host.
      grpc:
        endpoint: ${env:JAEGER_LISTEN_HOST:-127.0.0.1}:${env:JAEGER_GRPC_PORT:-14317}
        max_recv_msg_size_mib: 64
      http:
        endpoint: ${env:JAEGER_LISTEN_HOST:-127.0.0.1}:${env:JAEGER_HTTP_PORT:-14318}
        max_request_body_size: 67108864

exporters:
  jaeger_storage_exporter:
    trace_storage: runs

extensions:
  jaeger_storage:
    backends:
      # The Collector's files are the lasting copy; `swaycheck export` loads them again after a
      # restart. Badger, Jaeger's embedded store, puts every attribute value in an index key and
      # so refuses a span with a value over 65,000 bytes, which a long conversation reaches.
      runs:
        memory:
          max_traces: 100000

  jaeger_query:
    # Or Jaeger traces its own queries to port 4317, which is the Collector's.
    enable_tracing: false
    storage:
      traces: runs
    http:
      endpoint: ${env:JAEGER_LISTEN_HOST:-127.0.0.1}:${env:JAEGER_UI_PORT:-16686}
    grpc:
      endpoint: ${env:JAEGER_LISTEN_HOST:-127.0.0.1}:${env:JAEGER_QUERY_GRPC_PORT:-16685}

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    # No batch processor: the Collector has batched already, and without one a span is stored
    # before it is acknowledged.
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics:
      level: none
