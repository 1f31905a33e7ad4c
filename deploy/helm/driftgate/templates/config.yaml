{{- include "driftgate.check" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "driftgate.name" . }}
  labels: {{- include "driftgate.labels" . | nindent 4 }}
data:
  driftgate.yaml: | {{- include "driftgate.config" . | nindent 4 }}
{{- /* One for each asset, since a ConfigMap holds 1 MiB at most. */}}
{{- range $id, $asset := .Values.assets }}
{{- with (default dict $asset).lock }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "driftgate.name" $ }}-pins-{{ include "driftgate.slug" $id }}
  labels: {{- include "driftgate.labels" $ | nindent 4 }}
  annotations:
    # A client-side apply copies the object into an annotation, which holds 256 KiB at most.
    argocd.argoproj.io/sync-options: ServerSideApply=true
data:
  {{- /* Helm deletes these words from whatever it renders. */}}
  lock.json: {{ quote . | replace "<no value>" "\\x3cno value>" }}
{{- end }}
{{- end }}
