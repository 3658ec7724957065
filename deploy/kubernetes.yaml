# Stateless replicas of the gateway. docs/serving.md says how this file is
# checked; it has not been run on a cluster.
#
#   kubectl create secret generic mcpvisor --from-literal=token="$(openssl rand -hex 32)"
#   kubectl apply -f deploy/kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: mcpvisor
data:
  config.yaml: |
    mcp_servers:
      docs:
        url: https://mcp.example.com/mcp
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcpvisor
spec:
  replicas: 2
  selector:
    matchLabels: {app: mcpvisor}
  template:
    metadata:
      labels: {app: mcpvisor}
    spec:
      # The pause before SIGTERM, the drain, and the stop of the servers.
      terminationGracePeriodSeconds: 50
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pod's pause process then reaps the orphans of local servers.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mcpvisor
          # Your own image: the mcpvisor binary, CA certificates, and what your local servers need.
          image: registry.example.com/mcpvisor:1
          command: [mcpvisor]
          args:
            - serve
            - --config=/etc/mcpvisor/config/config.yaml
            - --token-file=/etc/mcpvisor/secret/token
            - --http=0.0.0.0:8080
            # Outside the namespace "default", or behind an Ingress, change these names.
            - --allow-host=mcpvisor,mcpvisor.default,mcpvisor.default.svc,mcpvisor.default.svc.cluster.local
            - --stateless
            - --drain-timeout=20s
          env:
            - {name: MCPVISOR_HOME, value: /var/lib/mcpvisor}
            - {name: HOME, value: /var/lib/mcpvisor}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
          livenessProbe:
            tcpSocket: {port: http}
          lifecycle:
            # Time for the load balancers to learn that the pod is leaving.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # No subPath: the config would then never be updated.
            - {name: config, mountPath: /etc/mcpvisor/config, readOnly: true}
            - {name: secret, mountPath: /etc/mcpvisor/secret, readOnly: true}
            - {name: home, mountPath: /var/lib/mcpvisor}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: mcpvisor}}
        - {name: secret, secret: {secretName: mcpvisor, defaultMode: 288}} # 0440
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: mcpvisor
spec:
  selector: {app: mcpvisor}
  # For servers that remember anything between calls: sessionAffinity: ClientIP
  ports:
    - {name: http, port: 80, targetPort: http}
