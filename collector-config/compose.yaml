# Start with: COLLECTOR_USER="$(id -u):$(id -g)" docker compose up -d
# Then give the agent the variables in agent.env. Without them it sends no prompts or results.
#
# Neither server authenticates, and traces hold prompts, so ports are published on loopback only.

name: swaycheck

services:
  collector:
    image: otel/opentelemetry-collector-contrib:0.165.0
    command: [--config=/etc/swaycheck/collector.yaml]
    # The image's own user could not write to ./data, and you could not read what it wrote.
    user: ${COLLECTOR_USER:-1000:1000}
    environment:
      COLLECTOR_LISTEN_HOST: 0.0.0.0 # Inside the container; `ports` decides who can connect.
      COLLECTOR_DATA: /data
      JAEGER_HOST: jaeger
    volumes:
      - ./collector.yaml:/etc/swaycheck/collector.yaml:ro,z
      - ./data:/data:z
    ports:
      - 127.0.0.1:4317:4317 # OTLP over gRPC
      - 127.0.0.1:4318:4318 # OTLP over HTTP
    depends_on: [jaeger]
    restart: unless-stopped

  jaeger:
    image: jaegertracing/jaeger:2.12.0
    command: [--config=/etc/swaycheck/jaeger.yaml]
    environment:
      JAEGER_LISTEN_HOST: 0.0.0.0
    volumes:
      - ./jaeger.yaml:/etc/swaycheck/jaeger.yaml:ro,z
    ports:
      - 127.0.0.1:16686:16686 # The UI and its API
      - 127.0.0.1:14318:14318 # OTLP over HTTP, for `swaycheck export` past the Collector
    restart: unless-stopped
