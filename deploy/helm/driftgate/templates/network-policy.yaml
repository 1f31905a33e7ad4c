{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "driftgate.name" . }}
  labels: {{- include "driftgate.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "driftgate.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  {{- /* A rule with an empty "from" admits everyone, so an empty list gets no rule. */}}
  ingress:
    {{- with .Values.networkPolicy.proxies }}
    - ports: [{ port: 9002 }]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- with .Values.networkPolicy.admin }}
    - ports: [{ port: 9005 }]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- with and .Values.secrets.gateToken .Values.networkPolicy.gate }}
    - ports: [{ port: 9003 }, { port: 9004 }]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
