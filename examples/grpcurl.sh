#!/bin/sh
# grpcurl.sh 127.0.0.1:50051 small-upload.mp4
printf '{"content": "%s"}' "$(base64 < "$2" | tr -d '\n')" | grpcurl -plaintext -H "authorization: Bearer ${FRAMEFUSE_TOKEN:-none}" -d @ "$1" framefuse_api.v1.GatewayService/Detect
