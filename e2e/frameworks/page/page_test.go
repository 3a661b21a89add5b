package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPageIsCurrent(t *testing.T) {
	page, err := render()
	require.NoError(t, err)
	committed, err := os.ReadFile(pagePath)
	require.NoError(t, err)
	assert.Equal(t, page, string(committed), "run make frameworks-page")
}
