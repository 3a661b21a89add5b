package tenant

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/client"
)

func TestOnlyTheNamedMetadataMakesATenant(t *testing.T) {
	of := func(metadata map[string][]string, names ...string) ID {
		return NewKeys(names).Of(client.NewContext(t.Context(), client.Info{Metadata: client.NewMetadata(metadata)}))
	}
	id := of(map[string][]string{"team": {"a", "b"}, "site": {"c"}, "authorization": {"secret"}}, "Team", "site")
	assert.Equal(t, id, of(map[string][]string{"team": {"a", "b"}, "site": {"c"}}, "site", "team"))
	assert.NotEqual(t, id, of(map[string][]string{"team": {"a"}, "site": {"b", "c"}}, "site", "team"))

	attached := client.FromContext(Decode(id.Encode()).Attach(t.Context())).Metadata
	assert.Equal(t, []string{"a", "b"}, attached.Get("team"))
	assert.Empty(t, attached.Get("authorization"))
}
