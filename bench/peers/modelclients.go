package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"
)

// dialHTTP gives a function that posts on one kept connection. It shares the cores with the server, so
// it does without http.Client's goroutines.
func dialHTTP(ctx context.Context, address, path, contentType string) (post func(body []byte) ([]byte, error), _ error) {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	reader := bufio.NewReader(conn)
	return func(body []byte) ([]byte, error) {
		const request = "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s"
		_, _ = fmt.Fprintf(conn, request, path, address, contentType, len(body), body) // If it fails, so does the reading.
		response, err := http.ReadResponse(reader, nil)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusOK {
			err = fmt.Errorf("%s: %s", response.Status, answer)
		}
		return answer, err
	}, nil
}

func decodeFloat(raw []byte) (value float64, err error) {
	_, err = binary.Decode(raw, binary.LittleEndian, &value)
	return value, err
}

func mosecRoute(address string, workers, batch int) modelRoute {
	return modelRoute{fmt.Sprintf("mosec, workers %d, batch %d", workers, batch), func(ctx context.Context, _ int) (predictor, error) {
		post, err := dialHTTP(ctx, address, fmt.Sprint("/", workers, "-", batch), "application/octet-stream")
		return func(_ context.Context, row []float64) (float64, error) {
			answer, err := post(arrow.GetBytes(row))
			if err != nil {
				return 0, err
			}
			return decodeFloat(answer)
		}, err
	}}
}

func mlserverREST(addresses []string, batch int) modelRoute {
	return modelRoute{fmt.Sprint("MLServer over REST, batch ", batch), func(ctx context.Context, caller int) (predictor, error) {
		post, err := dialHTTP(ctx, addresses[caller%len(addresses)], fmt.Sprintf("/v2/models/%d/infer", batch), "application/json")
		return func(_ context.Context, row []float64) (float64, error) {
			data, _ := json.Marshal(row)
			body, err := post(fmt.Appendf(nil, `{"inputs":[{"name":"x","datatype":"FP64","shape":[1,%d],"data":%s}]}`, len(row), data))
			var answer struct{ Outputs [1]struct{ Data [1]float64 } }
			if err == nil {
				err = json.Unmarshal(body, &answer)
			}
			return answer.Outputs[0].Data[0], err
		}, err
	}}
}

// Field numbers of the Open Inference Protocol. So few are needed that generated code would not pay.
const (
	modelNameField, tensorsField                              = 1, 5
	tensorNameField, datatypeField, shapeField, contentsField = 1, 2, 3, 5
	doublesField                                              = 7
)

func mlserverGRPC(addresses []string, batch int) modelRoute {
	return modelRoute{fmt.Sprint("MLServer over gRPC, batch ", batch), func(ctx context.Context, caller int) (predictor, error) {
		conn, err := grpc.NewClient(addresses[caller%len(addresses)], grpc.WithTransportCredentials(insecure.NewCredentials()))
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		return func(ctx context.Context, row []float64) (float64, error) {
			tensor := withField(withField(nil, tensorNameField, []byte("x")), datatypeField, []byte("FP64"))
			tensor = withField(withField(tensor, shapeField, []byte{1, features}), contentsField, withField(nil, doublesField, arrow.GetBytes(row)))
			var request, response emptypb.Empty
			request.ProtoReflect().SetUnknown(withField(withField(nil, modelNameField, fmt.Append(nil, batch)), tensorsField, tensor))
			if err := conn.Invoke(ctx, "/inference.GRPCInferenceService/ModelInfer", &request, &response); err != nil {
				return 0, err
			}
			return decodeFloat(fieldOf(fieldOf(fieldOf(response.ProtoReflect().GetUnknown(), tensorsField), contentsField), doublesField))
		}, nil
	}}
}

func withField(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}

func fieldOf(message []byte, wanted protowire.Number) []byte {
	for number, _, size := protowire.ConsumeField(message); size > 0; number, _, size = protowire.ConsumeField(message) {
		if number == wanted {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			return value
		}
		message = message[size:]
	}
	return nil
}
