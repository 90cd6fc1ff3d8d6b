# Two replicas of nginx in front of PHP-FPM, and two pods without a shell. The servers are the node's own programs,
# mounted into an empty image. STAGE is a folder with their settings, and with plimsoll in bin/.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Pod
  metadata: {name: web-1, labels: {app: web}}
  spec:
    volumes: &volumes
    - {name: usr, hostPath: {path: /usr}}
    - {name: stage, hostPath: {path: STAGE}}
    - {name: tmp, emptyDir: {}}
    securityContext: &user {runAsUser: 65532}
    containers:
    # This one is sent a copy.
    - &nginx
      name: nginx
      image: localhost/pause:test
      command: [/usr/sbin/nginx, -e, stderr, -c, /stage/nginx.conf]
      ports: [{name: http, containerPort: 8080}]
      env: [{name: PATH, value: /usr/bin}]
      volumeMounts:
      - &usr {name: usr, mountPath: /usr, readOnly: true}
      - &lib {name: usr, mountPath: /lib, subPath: lib, readOnly: true}
      - &lib64 {name: usr, mountPath: /lib64, subPath: lib64, readOnly: true}
      - &stage {name: stage, mountPath: /stage, readOnly: true}
      - {name: tmp, mountPath: /tmp}
    # This one has plimsoll on its PATH.
    - &php
      name: php
      image: localhost/pause:test
      command: [/usr/bin/sh, -c, exec /usr/sbin/php-fpm* -n -F -y /stage/fpm.conf]
      env: [{name: PATH, value: /usr/bin:/stage/bin}]
      resources: {requests: {cpu: 10m}, limits: {cpu: 200m, memory: 200Mi}}
      volumeMounts: [*usr, *lib, *lib64, *stage, {name: tmp, mountPath: /tmp}]
- apiVersion: v1
  kind: Pod
  metadata: {name: web-2, labels: {app: web}}
  spec:
    volumes: *volumes
    securityContext: *user
    containers:
    # This one has nowhere to put a copy.
    - <<: *nginx
      volumeMounts: [*usr, *lib, *lib64, *stage]
    - *php
- apiVersion: v1
  kind: Service
  metadata: {name: web}
  spec:
    type: NodePort
    selector: {app: web}
    ports: [{port: 80, targetPort: http, nodePort: 30080}]
- apiVersion: v1
  kind: Pod
  metadata: {name: empty, labels: {app: empty, shell: none}}
  spec:
    containers: [{name: main, image: localhost/pause:test}]
- apiVersion: v1
  kind: Pod
  metadata: {name: demo, labels: {shell: none}}
  spec:
    containers: [{name: main, image: localhost/plimsoll:test, args: [demo-server], stdin: true}]
