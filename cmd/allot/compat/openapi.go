package compat

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

type schema struct {
	Ref                  string `json:"$ref"`
	Type                 any    // one, or a list
	Format               string
	Enum                 []any
	Required             []string
	Properties           map[string]*schema
	Items                *schema
	OneOf                []*schema
	AdditionalProperties json.RawMessage // a schema, or false
}

type content map[string]struct{ Schema *schema }

type operation struct {
	Parameters []struct {
		Name, In string
		Required bool
		Schema   *schema
	}
	RequestBody *struct {
		Required bool
		Content  content
	}
	Responses map[string]struct{ Content content }
}

type document struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]*schema }

	facts Facts
	// required holds each input that must be sent, under the fact that says that there is something to send it in.
	required map[string]string
}

// OpenAPIBreaks lists what would break a client of one OpenAPI document that met the server of another.
func OpenAPIBreaks(then, now []byte) (Facts, error) {
	var old, current document
	if err := cmp.Or(old.read(then), current.read(now)); err != nil {
		return nil, err
	}
	broken := old.facts.MissingFrom(current.facts)
	for input, within := range current.required {
		if _, known := slices.BinarySearch(old.facts, within); known && old.required[input] == "" {
			broken.Add(input, "can be left out")
		}
	}
	return broken.distinct(), nil
}

func (d *document) read(text []byte) error {
	err := json.Unmarshal(text, d)
	d.required = map[string]string{}
	for path, methods := range d.Paths {
		for method, op := range methods {
			d.addOperation(strings.ToUpper(method)+" "+path, op)
		}
	}
	d.facts = d.facts.distinct()
	return err
}

func (d *document) addOperation(route string, op operation) {
	d.facts.Add(route, "exists")
	for _, p := range op.Parameters {
		input := route + " " + p.In + " " + p.Name
		if d.addSchema(input, p.Schema, true, nil); p.Required {
			d.required[input] = route + " exists"
		}
	}
	if op.RequestBody != nil {
		for mediaType, body := range op.RequestBody.Content {
			d.addSchema(route+" "+mediaType+" body", body.Schema, true, nil)
		}
		if op.RequestBody.Required {
			d.required[route+" body"] = route + " exists"
		}
	}
	for status, response := range op.Responses {
		d.facts.Add(route, status, "exists")
		for mediaType, body := range response.Content {
			d.addSchema(route+" "+status+" "+mediaType+" answer", body.Schema, false, nil)
		}
	}
}

// addSchema goes by paths and not by schemas' names, which no client sends. Within is the references that led here.
func (d *document) addSchema(path string, s *schema, input bool, within []string) {
	if s == nil || slices.Contains(within, s.Ref) {
		return
	}
	if s.Ref != "" {
		d.addSchema(path, d.Components.Schemas[strings.TrimPrefix(s.Ref, "#/components/schemas/")], input, append(slices.Clip(within), s.Ref))
		return
	}
	d.facts.Add(path, "exists")
	d.facts.Add(path, "is", s.Type, s.Format)
	for _, value := range s.Enum {
		d.facts.Add(path, "may be", value)
	}
	if input && s.Enum == nil {
		d.facts.Add(path, "takes any value")
	}
	for _, name := range s.Required {
		if input {
			d.required[path+"."+name] = path + " exists"
		} else {
			d.facts.Add(path+"."+name, "is always there")
		}
	}
	for name, property := range s.Properties {
		d.addSchema(path+"."+name, property, input, within)
	}
	for _, choice := range s.OneOf {
		d.addSchema(path, choice, input, within)
	}
	d.addSchema(path+"[]", s.Items, input, within)
	if values := new(schema); json.Unmarshal(s.AdditionalProperties, values) == nil {
		d.addSchema(path+".*", values, input, within)
	}
}
