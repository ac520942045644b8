apiVersion: apps/v1
kind: Deployment
metadata:
  name: agentrun-manager
  namespace: agentrun-system
  labels:
    app.kubernetes.io/component: manager
spec:
  # The store's volume attaches to one node, so the old pod must go before the new one can start.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: agentrun
      app.kubernetes.io/component: manager
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agentrun
        app.kubernetes.io/component: manager
    spec:
      serviceAccountName: agentrun-manager
      priorityClassName: agentrun-manager
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        # Otherwise every start walks the whole store.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: agentrun.test/manager:unset # hack/kustomize.sh sets this and WORKER_IMAGE
          imagePullPolicy: IfNotPresent
          args:
            - --leader-elect
            - --notifications-dir=/etc/agentrun/notifications
            - --ca-bundle-dir=/etc/agentrun/ca-bundle
            - --worker-image=$(WORKER_IMAGE)
            - --worker-pull-secrets=$(WORKER_PULL_SECRETS)
          env:
            - name: WORKER_IMAGE
              value: agentrun.test/worker:unset
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
                  divisor: "1"
            - name: WORKER_PULL_SECRETS
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          ports:
            - name: gateway
              containerPort: 8443
            - name: metrics
              containerPort: 8080
            - name: health
              containerPort: 8081
          terminationMessagePolicy: FallbackToLogsOnError
          # Workers can't reach the gateway until the pod is ready, so ask often.
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 10
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            initialDelaySeconds: 15
            periodSeconds: 20
            timeoutSeconds: 5
          # No CPU limit: throttling would delay every run's wake.
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: store
              mountPath: /var/lib/agentrun
            - name: tmp
              mountPath: /tmp
            - name: notifications
              mountPath: /etc/agentrun/notifications
              readOnly: true
            - name: ca-bundle
              mountPath: /etc/agentrun/ca-bundle
              readOnly: true
      volumes:
        - name: store
          persistentVolumeClaim:
            claimName: agentrun-store
        - name: tmp
          # The manager keeps its own use of this to 3Gi.
          emptyDir: {sizeLimit: 4Gi}
        - name: notifications
          secret:
            secretName: agentrun-notifications
            optional: true
        - name: ca-bundle
          configMap:
            name: agentrun-ca-bundle
            optional: true
