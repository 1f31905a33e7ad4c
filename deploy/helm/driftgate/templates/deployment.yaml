{{- $name := include "driftgate.name" . -}}
{{- $secrets := .Values.secrets -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "driftgate.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    {{- if .Values.persistence.enabled }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
    {{- end }}
  selector:
    matchLabels: {{- include "driftgate.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "driftgate.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        # A change of config rolls the pods. A change of pins doesn't: they reload it.
        checksum/config: {{ include "driftgate.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "driftgate.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: driftgate
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          args: [serve, --config, /etc/driftgate/config/driftgate.yaml]
          env:
            {{- range $variable, $secret := dict "A2D_API_KEY" $secrets.a2dApiKey "DRIFTGATE_ADMIN_TOKEN" $secrets.adminToken "DRIFTGATE_GATE_TOKEN" $secrets.gateToken "DRIFTGATE_STORE_URL" $secrets.storeUrl }}
            {{- with $secret }}
            - name: {{ $variable }}
              valueFrom: { secretKeyRef: {{ toJson . }} }
            {{- end }}
            {{- end }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - { name: extproc, containerPort: 9002 }
            - { name: admin, containerPort: 9005 }
            {{- if $secrets.gateToken }}
            - { name: gate-grpc, containerPort: 9003 }
            - { name: gate-http, containerPort: 9004 }
            {{- end }}
          startupProbe:
            httpGet: { path: /healthz, port: admin }
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Proxies need a moment to learn that the pod is going.
            preStop:
              exec: { command: [sleep, '5'] }
          resources: {{ toJson .Values.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: state, mountPath: /state }
            - { name: config, mountPath: /etc/driftgate/config, readOnly: true }
            - { name: pins, mountPath: /etc/driftgate/pins, readOnly: true }
            {{- if $secrets.signingKey }}
            - { name: signing, mountPath: /etc/driftgate/signing, readOnly: true }
            {{- end }}
            {{- if .Values.tls.secretName }}
            - { name: tls, mountPath: /etc/driftgate/tls, readOnly: true }
            {{- end }}
      volumes:
        - name: state
          {{- if .Values.persistence.enabled }}
          persistentVolumeClaim: { claimName: {{ .Values.persistence.existingClaim | default $name | quote }} }
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: config
          configMap: { name: {{ $name }} }
        - name: pins
          projected:
            sources:
              {{- range $id, $asset := .Values.assets }}
              {{- $asset = default dict $asset }}
              {{- if or $asset.lock $asset.lockConfigMap }}
              {{- $slug := include "driftgate.slug" $id }}
              - configMap:
                  name: {{ $asset.lockConfigMap | default (printf "%s-pins-%s" $name $slug) | quote }}
                  items: [{ key: lock.json, path: {{ $slug }}.json }]
              {{- end }}
              {{- end }}
        {{- with $secrets.signingKey }}
        - name: signing
          secret:
            secretName: {{ quote .name }}
            items: [{ key: {{ quote .key }}, path: key.pem }]
        {{- end }}
        {{- with .Values.tls.secretName }}
        - name: tls
          secret: { secretName: {{ quote . }} }
        {{- end }}
