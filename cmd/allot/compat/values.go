package compat

import (
	"encoding"
	"fmt"
	"reflect"
	"strings"
)

// AddValues adds each leaf of some decoded JSON, with the path to it.
func (f *Facts) AddValues(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			f.AddValues(path+"."+key, inner)
		}
	case []any:
		f.Add(path, "has", len(value), "items")
		for i, inner := range value {
			f.AddValues(fmt.Sprintf("%s[%d]", path, i), inner)
		}
	case float64:
		f.Add(path, "=", fmt.Sprintf("%.11g", value)) // a sum's last digits depend on its order
	default:
		f.Add(path, "=", fmt.Sprintf("%#v", value))
	}
}

// AddShape adds each key that a Go type is encoded with, under a tag such as "json", and its kind.
// Values lists what a named string type can be, if it is an enumeration.
func (f *Facts) AddShape(path string, t reflect.Type, tag string, values func(reflect.Type) []string) {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		f.AddShape(path, t.Elem(), tag, values)
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		f.Add(path, "is the text of", t)
	case kind == reflect.Slice || kind == reflect.Array:
		f.AddShape(path+"[]", t.Elem(), tag, values)
	case kind == reflect.Map:
		f.AddShape(path+".*", t.Elem(), tag, values)
	case kind == reflect.Struct:
		f.addFields(path, t, tag, values)
	default:
		f.Add(path, "is", strings.TrimRight(kind.String(), "123468"))
		for _, value := range values(t) {
			f.Add(path, "may be", value)
		}
	}
}

func (f *Facts) addFields(path string, t reflect.Type, tag string, values func(reflect.Type) []string) {
	for field := range t.Fields() {
		switch key, _, _ := strings.Cut(field.Tag.Get(tag), ","); {
		case field.Anonymous && key == "":
			f.AddShape(path, field.Type, tag, values)
		case !field.IsExported() || key == "-":
		case key == "":
			f.AddShape(path+"."+field.Name, field.Type, tag, values)
		default:
			f.AddShape(path+"."+key, field.Type, tag, values)
		}
	}
}
