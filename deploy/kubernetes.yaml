# Bring your own PostgreSQL, Redis and ingress, and replace the image with your build. First:
#   kubectl create secret generic askhuman --from-env-file=askhuman.env
# with ASKHUMAN_DATABASE_URL, ASKHUMAN_REDIS_URL, ASKHUMAN_SECRET_KEY and ASKHUMAN_PUBLIC_URL.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: askhuman-web
spec:
  replicas: 2
  selector:
    matchLabels: {app: askhuman-web}
  template:
    metadata:
      labels: {app: askhuman-web}
    spec:
      securityContext: {runAsNonRoot: true}
      containers:
        - name: web
          image: askhuman:0.2.0
          args: [serve, --host, 0.0.0.0, --no-worker]
          envFrom:
            - secretRef: {name: askhuman}
          ports:
            - {name: http, containerPort: 8765}
          # Start-up includes migrations.
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 384Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: askhuman-worker
spec:
  replicas: 2
  selector:
    matchLabels: {app: askhuman-worker}
  template:
    metadata:
      labels: {app: askhuman-worker}
    spec:
      securityContext: {runAsNonRoot: true}
      containers:
        - name: worker
          image: askhuman:0.2.0
          args: [worker]
          envFrom:
            - secretRef: {name: askhuman}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: askhuman
spec:
  selector: {app: askhuman-web}
  ports:
    - {name: http, port: 80, targetPort: http}
