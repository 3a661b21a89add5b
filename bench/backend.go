package main

import (
	"bytes"
	"net"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

// rawCodec leaves messages encoded, so that the benchmark takes little CPU from what it measures.
type rawCodec struct{}

func (rawCodec) Name() string                        { return "proto" }
func (rawCodec) Marshal(message any) ([]byte, error) { return message.([]byte), nil }

func (rawCodec) Unmarshal(data []byte, receive any) error {
	receive.(func([]byte))(data)
	return nil
}

// backend is an OTLP server that counts the spans which come out, less those that repairs add.
type backend struct {
	*grpc.Server
	address      string
	spans, bytes atomic.Int64
}

func newBackend() (*backend, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	b := &backend{address: listener.Addr().String()}
	b.Server = grpc.NewServer(grpc.ForceServerCodec(rawCodec{}), grpc.MaxRecvMsgSize(64<<20), grpc.UnknownServiceHandler(b.export))
	go func() { _ = b.Serve(listener) }() // It ends with Stop.
	return b, nil
}

func (b *backend) export(_ any, stream grpc.ServerStream) error {
	if err := stream.RecvMsg(b.count); err != nil {
		return err
	}
	return stream.SendMsg([]byte{})
}

func (b *backend) count(request []byte) {
	const resourceSpans, scopeSpans, spans = 1, 2, 2
	b.spans.Add(int64(countFields(request, resourceSpans, scopeSpans, spans) - bytes.Count(request, []byte(attr.Synthetic))))
	b.bytes.Add(int64(len(request)))
}

// countFields counts the messages at the end of a path of field numbers.
func countFields(message []byte, path ...protowire.Number) (count int) {
	if len(path) == 0 {
		return 1
	}
	for {
		number, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return count
		}
		if number == path[0] {
			inner, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			count += countFields(inner, path[1:]...)
		}
		message = message[size:]
	}
}
