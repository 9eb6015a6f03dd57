# With no values, the whole product runs in one pod on a volume.
# With `database.existingSecret` and `bucket.url`, the five services run apart.

image:
  # Where you pushed the image that the Dockerfile builds.
  repository: framefuse
  # Empty means the chart's appVersion.
  tag: ""
  # Always, IfNotPresent or Never.
  pullPolicy: IfNotPresent
  # Names of Secrets for a private registry.
  pullSecrets: []

# For a new catalog. Empty means "default", or whatever an existing catalog has.
preset: ""

# Prefixes of the URLs that callers may name, such as s3://uploads/ or rtsp://cameras.example.com/. With none, callers
# can only upload.
allowSources: []

# More environment variables for every service, by name: FRAMEFUSE_MAX_DURATION, OTEL_EXPORTER_OTLP_ENDPOINT and so on.
env: {}

database:
  # A Secret whose key `url` is postgresql://USER:PASSWORD@HOST/DATABASE.
  existingSecret: ""

bucket:
  # s3://BUCKET/PREFIX
  url: ""
  # A Secret whose keys are AWS_ variables: AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION, AWS_ENDPOINT_URL.
  existingSecret: ""

tokens:
  # Empty means that the chart generates them, once. Set it under a tool that only renders the chart, such as Argo CD,
  # which would generate new ones each time. Its keys: `tokens.toml` for the gateway, `inner.toml` with only the inner
  # token, and `manage` with a secret for `helm test`.
  existingSecret: ""

tls:
  # A Secret with tls.crt, tls.key and ca.crt, for all calls. The certificate must name the gateway's Service.
  existingSecret: ""
  # Callers too must show a certificate that ca.crt signed.
  mutual: false

# The one pod.
single:
  # Processes that do the work. Give it a core for each.
  workers: 2
  # Of its volume, which outlives the release. An hour of references takes 11 MB.
  size: 20Gi
  # Empty means the cluster's default.
  storageClass: ""
  # Add 3 MB of memory for each hour of references.
  resources:
    requests: {cpu: "2", memory: 1536Mi}
    limits: {memory: 6Gi}

# Takes calls, and passes pictures between the others. One of them also compacts, which takes up to 1.3 GB.
gateway:
  # Processes in a pod.
  workers: 1
  # The autoscaler's least.
  minReplicas: 2
  # The autoscaler's most.
  maxReplicas: 8
  # Of a pod.
  resources:
    requests: {cpu: 500m, memory: 384Mi}
    limits: {memory: 3Gi}

# Decodes video. It does most of the work.
extractor:
  # Processes in a pod. Give it a core for each.
  workers: 2
  # The autoscaler's least.
  minReplicas: 2
  # The autoscaler's most.
  maxReplicas: 20
  # Of a pod.
  resources:
    requests: {cpu: "2", memory: 1536Mi}
    limits: {memory: 8Gi}

# Verifies candidates.
fuser:
  # Processes in a pod. Give it a core for each.
  workers: 1
  # The autoscaler's least.
  minReplicas: 2
  # The autoscaler's most.
  maxReplicas: 10
  # Of a pod.
  resources:
    requests: {cpu: "1", memory: 512Mi}
    limits: {memory: 2Gi}

# Holds the index of frames.
indexer:
  # Processes in a pod. They share one copy of the index.
  workers: 1
  # Parts of the index. It can be changed at any time, with no re-indexing.
  shards: 1
  # Pods for each shard.
  replicas: 2
  # Of a pod. Ask for 3 MB more memory for each hour of references in its shard.
  resources:
    requests: {cpu: 500m, memory: 1Gi}

# Holds the index of lenses, which only the presets grade-match and combined have.
lens:
  # Processes in a pod.
  workers: 1
  # As the indexer's.
  shards: 1
  # Pods for each shard. Under the other presets, 0 will do.
  replicas: 1
  # Of a pod.
  resources:
    requests: {cpu: 50m, memory: 384Mi}

# The share of its CPU request, in per cent, above which a service gets more pods.
targetUtilization: 70

# For every pod.
nodeSelector: {}
# For every pod.
tolerations: []

networkPolicy:
  # Only the gateway can then reach the inner services.
  enabled: true
  # Who may call the gateway beside the pods of this namespace, as NetworkPolicy peers.
  clients: []
  # Who may read the metrics beside the pods of this namespace, as NetworkPolicy peers.
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # NetworkPolicy egress rules. With any, the pods reach only each other and these, so include DNS, the database, the
  # bucket, the Kubernetes API and your sources.
  egress: []

monitoring:
  # A ServiceMonitor and the alerts, which need the Prometheus operator, and the dashboard, for Grafana's sidecar.
  enabled: false
  # Labels by which your Prometheus picks those.
  labels: {}
  # Where docs/runbook.md is published, for the alerts' links.
  runbookUrl: docs/runbook.md
