package deploy

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

// writeCertificate writes a key and a certificate for loopback, and returns a client's config that trusts it.
func writeCertificate(t *testing.T, dir string) *tls.Config {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	harness.WriteFile(t, dir, "tls.crt", string(certificate))
	harness.WriteFile(t, dir, "tls.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(certificate))
	return &tls.Config{RootCAs: roots}
}

func TestGatewayTakesOnlyTLSWithAToken(t *testing.T) {
	t.Parallel()
	secrets := t.TempDir()
	trusting := writeCertificate(t, secrets)
	harness.WriteFile(t, secrets, "tokens", "first-token search\r\nsecond-token support\r\n")
	var sink harness.Sink
	c := harness.Run(t, harness.Setup{
		Example: "gateway", Configs: []string{read(t, "examples", "overlays", "tls.yaml"), harness.Quick},
		Env: append(harness.Serve(t, sink.Add).Env(), "SECRETS_DIR="+secrets),
	})

	var number uint64
	var accepted agenttest.Spans
	overGRPC := func(transport credentials.TransportCredentials, authorization string) codes.Code {
		connection, err := grpc.NewClient(c.GRPC, grpc.WithTransportCredentials(transport))
		require.NoError(t, err)
		defer connection.Close()
		ctx := t.Context()
		if authorization != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, "authorization", authorization)
		}
		number++
		spans := run(number, true)
		if _, err = ptraceotlp.NewGRPCClient(connection).Export(ctx, ptraceotlp.NewExportRequestFromTraces(spans.Traces())); err == nil {
			accepted = append(accepted, spans...)
		}
		return status.Code(err)
	}
	overHTTP := func(scheme, authorization string) int {
		number++
		spans := run(number, true)
		body, err := ptraceotlp.NewExportRequestFromTraces(spans.Traces()).MarshalProto()
		require.NoError(t, err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, scheme+"://"+c.HTTP+"/v1/traces", bytes.NewReader(body))
		require.NoError(t, err)
		request.Header.Set("Content-Type", "application/x-protobuf")
		if authorization != "" {
			request.Header.Set("Authorization", authorization)
		}
		response, err := (&http.Transport{TLSClientConfig: trusting, DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		if response.StatusCode == http.StatusOK {
			accepted = append(accepted, spans...)
		}
		return response.StatusCode
	}

	secure := credentials.NewTLS(trusting)
	for _, authorization := range []string{"Bearer first-token", "Bearer second-token"} {
		assert.Equal(t, codes.OK, overGRPC(secure, authorization))
		assert.Equal(t, http.StatusOK, overHTTP("https", authorization))
	}
	for _, authorization := range []string{"", "Bearer", "Bearer search", "first-token"} {
		assert.Equal(t, codes.Unauthenticated, overGRPC(secure, authorization), authorization)
		assert.Equal(t, http.StatusUnauthorized, overHTTP("https", authorization), authorization)
	}
	assert.Equal(t, codes.Unavailable, overGRPC(insecure.NewCredentials(), "Bearer first-token"))
	assert.NotEqual(t, http.StatusOK, overHTTP("http", "Bearer first-token"))

	harness.WriteFile(t, secrets, "tokens", "second-token\n")
	harness.Await(t, "a token to be revoked", func() bool { return overGRPC(secure, "Bearer first-token") == codes.Unauthenticated })
	harness.Await(t, "the other token to work", func() bool { return overGRPC(secure, "Bearer second-token") == codes.OK })

	c.Drain(t)
	assert.Equal(t, accepted.IDs(), sink.Spans().IDs())
	assert.NotContains(t, c.Log(), "-token")
}
