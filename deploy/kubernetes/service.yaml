apiVersion: v1
kind: Service
metadata:
  name: udfgate
spec:
  # Headless, so that clients see every pod. A cluster IP would pin each client's connection to one.
  clusterIP: None
  selector:
    app.kubernetes.io/name: udfgate
  ports:
    - {name: grpc, port: 8815, appProtocol: grpc}
