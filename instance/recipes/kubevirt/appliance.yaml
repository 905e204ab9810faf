# One person's appliance, for a namespace of their own. Their disk is the claim "bailey": see docs/hosting.md.
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata:
  name: bailey
spec:
  runStrategy: RerunOnFailure # so that it stays off when its owner stops it
  template:
    metadata:
      labels:
        app: bailey
    spec:
      terminationGracePeriodSeconds: 120
      domain:
        cpu:
          cores: 2
        memory:
          guest: 2Gi
        firmware:
          bootloader:
            efi:
              secureBoot: false # KubeVirt's firmware comes with Microsoft's keys, not the owner's
              persistent: true
        devices:
          tpm:
            persistent: true # without its state, only the recovery key opens the disk
          rng: {}
          autoattachGraphicsDevice: false
          autoattachMemBalloon: false
          disks:
            - name: disk
              bootOrder: 1
              disk:
                bus: virtio
          interfaces:
            - name: pod
              model: virtio
              masquerade: {}
              ports:
                - port: 443
      networks:
        - name: pod
          pod: {}
      volumes:
        - name: disk
          persistentVolumeClaim:
            claimName: bailey
---
# TLS must end in the appliance: its quote is bound to the connection.
apiVersion: v1
kind: Service
metadata:
  name: bailey
spec:
  type: LoadBalancer
  selector:
    app: bailey
  ports:
    - name: tls
      port: 443
---
# It reaches the internet and the cluster's DNS, but no private address.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: bailey
spec:
  podSelector:
    matchLabels:
      app: bailey
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: 443
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
      ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
