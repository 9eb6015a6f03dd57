// With protoc, protoc-gen-go and protoc-gen-go-grpc installed:
//
//	protoc -I ../../protos --go_out=module=framefuse:. --go-grpc_out=module=framefuse:. ../../protos/framefuse_api/v1/*.proto
//	go mod tidy && go run . 127.0.0.1:50051 upload.mp4
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"framefuse/api"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

func main() {
	file, err := os.Open(os.Args[2])
	check(err)
	connection, err := grpc.Dial(os.Args[1], grpc.WithInsecure())
	check(err)
	defer connection.Close()

	ctx := context.Background()
	if token := os.Getenv("FRAMEFUSE_TOKEN"); token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	stream, err := api.NewGatewayServiceClient(connection).StreamDetect(ctx)
	check(err)
	go upload(file, stream) // Copies come back while the file is still being sent.

	for {
		response, err := stream.Recv()
		if err == io.EOF {
			return
		}
		check(err)
		if found := response.GetCopy(); found != nil {
			fmt.Printf("%s at %.1f s\n", found.Reference, found.QueryStart)
		}
		if outcome := response.GetOutcome(); outcome != nil {
			fmt.Println(outcome.Verdict)
		}
	}
}

// If a send fails, Recv has the cause.
func upload(file io.Reader, stream api.GatewayService_StreamDetectClient) {
	request := &api.StreamDetectRequest{Part: &api.StreamDetectRequest_Start{Start: &api.DetectRequest{}}}
	for stream.Send(request) == nil {
		chunk := make([]byte, 1<<20)
		size, err := file.Read(chunk)
		if err == io.EOF {
			check(stream.CloseSend())
			return
		}
		check(err)
		request = &api.StreamDetectRequest{Part: &api.StreamDetectRequest_Chunk{Chunk: chunk[:size]}}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
