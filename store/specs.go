package store

import (
	"encoding/json"
	"strings"

	"allot/cluster"
)

// specCache gives equal specs one copy in memory. Those of a sweep differ only in name, so the rest is parsed once.
type specCache struct {
	unnamed map[string]*cluster.JobSpec // by the text after the name
	named   map[namedSpec]*cluster.JobSpec
}

type namedSpec struct {
	rest *cluster.JobSpec
	name string
}

func newSpecCache() specCache {
	return specCache{map[string]*cluster.JobSpec{}, map[namedSpec]*cluster.JobSpec{}}
}

func (c specCache) parse(text string) (spec *cluster.JobSpec, err error) {
	name, rest, plain := cutName(text)
	key := namedSpec{c.unnamed[rest], name}
	switch spec = c.named[key]; {
	case spec != nil:
		return spec, nil
	case key.rest != nil && plain:
		spec = new(*key.rest)
		spec.Name = strings.Clone(name) // or it would keep the whole text in memory
	default:
		if err := json.Unmarshal([]byte(text), &spec); err != nil || spec == nil {
			return nil, err
		}
		c.unnamed[rest], key.rest = spec, spec
	}
	if plain {
		key.name = spec.Name
	}
	c.named[key] = spec
	return spec, nil
}

// cutName splits a spec's JSON after its first field, if that is a name without escapes. Otherwise the rest is all of it.
func cutName(text string) (name, rest string, plain bool) {
	quoted, first := strings.CutPrefix(text, `{"name":"`)
	if name, rest, plain = strings.Cut(quoted, `"`); !first || !plain || strings.Contains(name, `\`) {
		return "", text, false
	}
	return name, rest, true
}

// specReader scans a spec that may be NULL.
type specReader struct {
	cache specCache
	into  **cluster.JobSpec
}

func (s specReader) Scan(value any) (err error) {
	if value != nil {
		text, _ := value.(string) // anything else fails to parse
		*s.into, err = s.cache.parse(text)
	}
	return err
}
