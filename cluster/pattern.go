package cluster

import (
	"regexp"
	"sync"
)

// Pattern compiles a regular expression at its first use. A package's variables are made on every submit and launch.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
