package main

import (
	"fmt"
	"maps"
	"math"

	"github.com/anishathalye/porcupine"
)

// values holds keys and their values. The empty string stands for a key that does not exist.
type values = map[string]string

type transaction struct {
	Client  int   `json:"client"`
	StartNs int64 `json:"start_ns"`
	// EndNs is nil if the outcome is unknown.
	EndNs  *int64 `json:"end_ns"`
	Reads  values `json:"reads"`
	Writes values `json:"writes"`
}

// A transaction of unknown outcome never ends. So it may be placed at any later moment, and placing
// it after all others is the same as its having had no effect.
func (each transaction) operation() porcupine.Operation {
	end := int64(math.MaxInt64)
	if each.EndNs != nil {
		end = *each.EndNs
	}
	return porcupine.Operation{ClientId: each.Client, Input: each, Call: each.StartNs, Return: end}
}

// The whole store is one object and each transaction one operation on it, which makes
// linearizability the same as strict serializability. Partitioning by key would lose that.
var model = porcupine.Model{
	Init: func() any { return values{} },
	Step: func(state, input, _ any) (bool, any) {
		before, each := state.(values), input.(transaction)
		for key, value := range each.Reads {
			if before[key] != value {
				return false, state
			}
		}
		after := maps.Clone(before)
		maps.Copy(after, each.Writes)
		maps.DeleteFunc(after, func(_, value string) bool { return value == "" })
		return true, after
	},
	Equal: func(left, right any) bool { return maps.Equal(left.(values), right.(values)) },
	DescribeOperation: func(input, _ any) string {
		each := input.(transaction)
		return fmt.Sprintf("read %v, wrote %v", each.Reads, each.Writes)
	},
}
