package check

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFoldingKeepsEveryPathInAnyTree(t *testing.T) {
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		rows := make([]Row, maxUnfolded+1+rng.IntN(1500))
		wanted, parents, path := make([]bool, len(rows)), make([]int, len(rows)), []int{-1}
		oneIn := 1 + rng.IntN(1<<(seed%12))
		for i := range rows {
			path = path[:max(1, len(path)-rng.IntN(2)*rng.IntN(6))]
			rows[i].Depth, parents[i], wanted[i] = len(path)-1, path[len(path)-1], rng.IntN(oneIn) == 0
			path = append(path, i)
		}
		fold(rows, wanted)

		needed := slices.Clone(wanted)
		for i, row := range slices.Backward(rows) {
			require.False(t, needed[i] && row.Folded, "seed %d, row %d", seed, i)
			if parents[i] >= 0 && !row.Folded {
				needed[parents[i]] = true
			}
			isLeaf := i+1 == len(rows) || parents[i+1] != i
			require.True(t, row.Folded || needed[i] || isLeaf || i < openingRows, "seed %d, row %d has no reason to be shown", seed, i)
		}
	}
}
