{{- define "driftgate.name" -}}
{{- ternary .Release.Name (printf "%s-driftgate" .Release.Name) (contains "driftgate" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "driftgate.selector" -}}
app.kubernetes.io/name: driftgate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "driftgate.labels" -}}
{{ include "driftgate.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* An asset's id as part of a name. The hash keeps ids apart that differ only in what is replaced. */}}
{{- define "driftgate.slug" -}}
{{- printf "%s-%s" (regexReplaceAll "[^a-z0-9]+" (lower .) "-" | trunc 40) (sha256sum . | trunc 8) | trimPrefix "-" | trimPrefix "-" -}}
{{- end }}

{{/* Where in-line mandates are kept: "sqlite", "postgres", or nothing when there are none. */}}
{{- define "driftgate.store" -}}
{{- $inUse := kindIs "map" .Values.config.mandates -}}
{{- range .Values.assets }}{{ if kindIs "map" (default dict .).mandates }}{{ $inUse = true }}{{ end }}{{ end -}}
{{- $top := default dict .Values.config.mandates -}}
{{- if $inUse -}}
{{- if or .Values.secrets.storeUrl $top.storeEnv (hasPrefix "postgres" (default "" $top.store)) }}postgres{{ else }}sqlite{{ end -}}
{{- end -}}
{{- end }}

{{/* Below this limit, a burst of large messages would get the pod killed before the filter refused any. */}}
{{- define "driftgate.checkMemory" -}}
{{- $limit := dig "limits" "memory" "" (default dict .Values.resources) | default "" | toString -}}
{{- $unit := regexFind "[kKMGT]i?$" $limit -}}
{{- $scales := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- $bytes := mulf (trimSuffix $unit $limit | float64) (get $scales $unit | float64) -}}
{{- $needed := addf (dig "limits" "maxHeldBytes" 268435456 .Values.config) 268435456 -}}
{{- if and (gt $bytes 0.0) (lt $bytes $needed) -}}
{{- fail (printf "resources.limits.memory must be at least %.0fMi, which is 256Mi above config.limits.maxHeldBytes. Raise the one or lower the other." (ceil (divf $needed 1048576))) -}}
{{- end -}}
{{- end }}

{{- define "driftgate.check" -}}
{{- include "driftgate.checkMemory" . -}}
{{- $store := include "driftgate.store" . -}}
{{- $isAlone := le (int .Values.replicaCount) 1 -}}
{{- if and (eq $store "sqlite") (not (and $isAlone .Values.persistence.enabled)) -}}
{{- fail "In-line mandates on SQLite need replicaCount=1 and persistence.enabled=true: each replica would have budgets of its own, and each new pod would refill them. For replicas, use PostgreSQL (secrets.storeUrl)." -}}
{{- end -}}
{{- if and (eq $store "postgres") (not .Values.secrets.signingKey) -}}
{{- fail "In-line mandates on PostgreSQL need secrets.signingKey, so that every pod signs receipts with one key." -}}
{{- end -}}
{{- if and .Values.persistence.enabled (not $isAlone) -}}
{{- fail "persistence.enabled needs replicaCount=1: replicas can't share a state folder." -}}
{{- end -}}
{{- range list "assets" "listen" "stateDir" "tls" "lock" -}}
{{- if hasKey $.Values.config . }}{{ fail (printf "config.%s is set by the chart: see its values.yaml." .) }}{{ end -}}
{{- end -}}
{{- range $id, $asset := .Values.assets -}}
{{- $asset = default dict $asset -}}
{{- if and $asset.lock $asset.lockConfigMap }}{{ fail (printf "assets.%s: give lock or lockConfigMap, not both." $id) }}{{ end -}}
{{- if and $asset.lock (not (contains "{" (toString $asset.lock))) -}}
{{- fail (printf "assets.%s.lock is the text of the lock file, not its path: use --set-file." $id) -}}
{{- end -}}
{{- if not (or $asset.lock $asset.lockConfigMap $asset.a2d $.Values.config.a2d) -}}
{{- fail (printf "assets.%s has no pins: give its lock or lockConfigMap, or config.a2d." $id) -}}
{{- end -}}
{{- end -}}
{{- end }}

{{/* driftgate.yaml. It is written as JSON, in which large numbers keep their digits. */}}
{{- define "driftgate.config" -}}
{{- $config := deepCopy .Values.config -}}
{{- $secrets := .Values.secrets -}}
{{- $assets := dict -}}
{{- range $id, $asset := .Values.assets -}}
{{- $asset = default dict $asset -}}
{{- $keys := omit $asset "lock" "lockConfigMap" -}}
{{- if or $asset.lock $asset.lockConfigMap -}}
{{- $_ := set $keys "lock" (printf "/etc/driftgate/pins/%s.json" (include "driftgate.slug" $id)) -}}
{{- end -}}
{{- $_ := set $assets $id $keys -}}
{{- end -}}
{{- $_ := set $config "assets" $assets -}}
{{- $_ = set $config "stateDir" "/state" -}}
{{- $gateHost := ternary "127.0.0.1" "0.0.0.0" (empty $secrets.gateToken) -}}
{{- $_ = set $config "listen" (dict "extproc" "0.0.0.0:9002" "grpc" (printf "%s:9003" $gateHost) "http" (printf "%s:9004" $gateHost) "admin" "0.0.0.0:9005") -}}
{{- if $secrets.gateToken -}}
{{- $name := include "driftgate.name" . -}}
{{- $full := printf "%s.%s" $name .Release.Namespace -}}
{{- $hosts := list $name $full (printf "%s.svc" $full) (printf "%s.svc.cluster.local" $full) -}}
{{- $_ = set $config "gate" (merge (default dict $config.gate) (dict "tokenEnv" "DRIFTGATE_GATE_TOKEN" "allowedHosts" $hosts)) -}}
{{- end -}}
{{- if include "driftgate.store" . -}}
{{- $mandates := default dict $config.mandates -}}
{{- if $secrets.storeUrl }}{{ $_ = set $mandates "storeEnv" "DRIFTGATE_STORE_URL" }}{{ end -}}
{{- if $secrets.signingKey }}{{ $_ = set $mandates "signingKeyFile" "/etc/driftgate/signing/key.pem" }}{{ end -}}
{{- if and $mandates (not (kindIs "map" .Values.config.mandates)) -}}
{{- /* The store's keys go in a top-level block, which must not put the other assets under default deny. */ -}}
{{- with (default dict $config.a2d).assetId }}{{ if not (hasKey $assets .) }}{{ $_ = set $assets . dict }}{{ end }}{{ end -}}
{{- range $assets }}{{ if not (kindIs "map" .mandates) }}{{ $_ = set . "mandates" false }}{{ end }}{{ end -}}
{{- end -}}
{{- if $mandates }}{{ $_ = set $config "mandates" $mandates }}{{ end -}}
{{- end -}}
{{- if .Values.tls.secretName -}}
{{- $tls := dict "cert" "/etc/driftgate/tls/tls.crt" "key" "/etc/driftgate/tls/tls.key" -}}
{{- if .Values.tls.mutual }}{{ $_ = set $tls "clientCa" "/etc/driftgate/tls/ca.crt" }}{{ end -}}
{{- $_ = set $config "tls" (dict "extproc" $tls) -}}
{{- end -}}
{{- toPrettyJson $config -}}
{{- end }}
