image:
  # Build it from the project's Dockerfile, and push it to your own registry.
  repository: registry.example/driftgate
  # By default the chart's appVersion.
  tag: ''
  pullSecrets: []

replicaCount: 2

# driftgate.yaml, but for assets, listen, lock, stateDir and tls, which the chart sets.
config:
  mode: enforce

# Each asset's own keys, as in driftgate.yaml. Its pins come from config.a2d, or from one of:
#   lock: the text of its lock file, as in --set-file assets.billing.lock=billing.lock.json
#   lockConfigMap: a ConfigMap of yours, with the key lock.json
assets: {}

# Each is a key of an existing Secret: { name: …, key: … }.
secrets:
  a2dApiKey: {}
  adminToken: {}
  # With it, the Service also offers the stateless mandate gate.
  gateToken: {}
  # The postgres:// URL of the ledger, and the Ed25519 PEM key that its replicas share.
  storeUrl: {}
  signingKey: {}

# TLS for Envoy's connection, from a kubernetes.io/tls Secret. A mesh with mTLS of its own needs none.
tls:
  secretName: ''
  # Demands a client certificate from the Secret's ca.crt.
  mutual: false

# A volume for the state, which allows one replica. In-line mandates on SQLite need it.
persistence:
  enabled: false
  existingClaim: ''
  storageClass: ''
  size: 10Gi
  # This mode keeps a second pod off the ledger, even after "kubectl scale".
  accessMode: ReadWriteOncePod

networkPolicy:
  enabled: true
  # Whoever reaches the filter's port can name any asset and any caller, so admit proxies only.
  proxies:
    - namespaceSelector: {}
      podSelector:
        matchLabels: { driftgate/proxy: 'true' }
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: envoy-gateway-system }
      podSelector:
        matchLabels: { app.kubernetes.io/component: proxy }
  admin:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: monitoring }
  gate:
    - namespaceSelector: {}

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: false
  # --set-file monitoring.alerts=deploy/prometheus/alerts.yaml
  alerts: ''
  # --set-file monitoring.dashboard=deploy/grafana/dashboard.json
  dashboard: ''
  labels: {}

resources:
  requests: { cpu: 250m, memory: 256Mi }
  # At least 256Mi above config.limits.maxHeldBytes, which is 256 MiB by default.
  limits: { memory: 1Gi }

env: []
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ''
