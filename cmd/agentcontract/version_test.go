package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestVersionNamesTheCommit(t *testing.T) {
	const placeholder, pseudo = "$placeholder$", "v0.0.0-20260302093000-4bf92f3577b3"
	assert.Equal(t, release+"+4bf92f3577b3", versionOf("4bf92f3577b34da6a3ce929d0e0e47364bf92f35", "(devel)"))
	assert.Equal(t, release+"+4bf92f3577b3.modified", versionOf("4bf92f3577b3.modified", pseudo))
	assert.Equal(t, pseudo, versionOf(placeholder, pseudo))
	assert.Equal(t, release+"+unknown", versionOf(placeholder, "(devel)"))
}

func TestReleaseIsTheCollectors(t *testing.T) {
	manifest, err := os.ReadFile("../../builder-config.yaml")
	require.NoError(t, err)
	assert.Contains(t, string(manifest), "  version: "+release[1:])
}
