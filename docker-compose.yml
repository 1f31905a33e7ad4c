# The demo server behind Envoy and driftgate, with the registry, Prometheus and Grafana.
# docs/meshes.md has a tour.
name: driftgate

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  restart: unless-stopped

x-driftgate: &driftgate
  <<: *confined
  build: .

x-often: &often
  interval: 5s
  timeout: 3s
  retries: 12

services:
  envoy:
    <<: *confined
    image: envoyproxy/envoy:v1.40.0
    user: '101:101'
    entrypoint: [envoy]
    command: [--config-path, /etc/envoy/envoy.yaml, --disable-hot-restart, --log-level, warn]
    volumes: ['./deploy/compose/envoy.yaml:/etc/envoy/envoy.yaml:ro']
    ports: ['127.0.0.1:10000:10000']
    depends_on:
      driftgate: { condition: service_healthy }
      demo: { condition: service_healthy }
    healthcheck:
      <<: *often
      test: [CMD, bash, -c, ': </dev/tcp/127.0.0.1/10000']

  driftgate:
    <<: *driftgate
    command: [serve, --config, /etc/driftgate/driftgate.yaml]
    volumes:
      - ./deploy/compose/driftgate.yaml:/etc/driftgate/driftgate.yaml:ro
      - driftgate-state:/state
      - keys:/keys:ro
    ports: ['127.0.0.1:9005:9005']
    depends_on:
      registry: { condition: service_healthy }
    healthcheck:
      <<: *often
      test: [CMD, node, -e, "fetch('http://127.0.0.1:9005/readyz').then((r) => process.exit(+!r.ok))"]

  registry:
    <<: *driftgate
    command:
      - registry
      - --listen=0.0.0.0:8081
      - --state-dir=/state
      - --gateway-key-file=/keys/gateway.key
      - --seed=demo=/etc/driftgate/demo.lock.json
    volumes:
      - ./deploy/compose/demo.lock.json:/etc/driftgate/demo.lock.json:ro
      - registry-state:/state
      - keys:/keys
    ports: ['127.0.0.1:8081:8081']
    healthcheck:
      <<: *often
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8081/readyz').then((r) => process.exit(+!r.ok))"]

  demo:
    <<: *driftgate
    command: [demo, server, --listen=0.0.0.0:8080]
    # For its edit page. A real server must be reachable through Envoy alone.
    ports: ['127.0.0.1:8080:8080']
    healthcheck:
      <<: *often
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/healthz').then((r) => process.exit(+!r.ok))"]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    volumes:
      - ./deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/prometheus/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus-data:/prometheus
    ports: ['127.0.0.1:9090:9090']
    healthcheck:
      <<: *often
      test: [CMD, promtool, query, instant, 'http://127.0.0.1:9090', up]

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: 'true'
      GF_AUTH_DISABLE_LOGIN_FORM: 'true'
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: 'true'
      GF_ANALYTICS_REPORTING_ENABLED: 'false'
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/driftgate.json
    tmpfs: [/tmp]
    volumes:
      - ./deploy/compose/grafana-datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./deploy/compose/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/driftgate.yaml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/driftgate.json:ro
      - grafana-data:/var/lib/grafana
    ports: ['127.0.0.1:3000:3000']
    depends_on:
      prometheus: { condition: service_healthy }
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, 'http://127.0.0.1:3000/api/health']

volumes:
  driftgate-state:
  registry-state:
  keys:
  prometheus-data:
  grafana-data:
