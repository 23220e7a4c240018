package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"allot/handlers/api/wire"
)

// huma keeps only the text of a decoder's error, so these forms carry the status and the field in it.
const (
	notJSON   = "the body is not JSON: "
	keyFormat = "the key %q"
	tooMany   = "the body has too many values: "
)

// maxValues bounds the items of all of a body's arrays and objects. An empty one takes three bytes to send, and far more to hold.
const maxValues = 200_000

func jsonFormat() huma.Format {
	return huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: decodeBody}
}

// decodeBody refuses an unknown key, which is likelier a slip than something to ignore.
func decodeBody(data []byte, body any) error {
	if !utf8.Valid(data) { // the decoder would quietly replace the bytes
		return errors.New(notJSON + `it is not UTF-8. Send text in another encoding as {"base64": "…"}`)
	}
	if hasTooManyValues(data) {
		return fmt.Errorf(tooMany+"send at most %d", maxValues)
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(body); err != nil {
		return explainDecoding(err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New(notJSON + "something follows its first value")
	}
	return nil
}

// hasTooManyValues counts the commas outside strings.
func hasTooManyValues(data []byte) bool {
	if bytes.Count(data, []byte(",")) < maxValues {
		return false
	}
	commas, quoted := 0, false
	for i := 0; i < len(data) && commas < maxValues; i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == ',' && !quoted:
			commas++
		}
	}
	return commas == maxValues
}

func explainDecoding(err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf(notJSON+"%w at byte %d", syntax, syntax.Offset)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New(notJSON + "it ends too soon")
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mistyped.Field == "" {
			return errors.New("the body must be a JSON object")
		}
		return fmt.Errorf(keyFormat+" takes %s", keyOf(mistyped.Field), kindInWords(mistyped.Type.Kind()))
	}
	if key, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		const longestKey = 100
		return fmt.Errorf(keyFormat+" is unknown", fmt.Sprintf("%.*s", longestKey, strings.Trim(key, `"`)))
	}
	return err
}

// keyOf drops the names of embedded types from a field's path. No key has a capital.
func keyOf(field string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(field, "."), func(part string) bool { return part != strings.ToLower(part) }), ".")
}

func kindInWords(kind reflect.Kind) string {
	switch kind {
	case reflect.String:
		return "text"
	case reflect.Slice:
		return "an array"
	case reflect.Map, reflect.Struct:
		return "an object"
	case reflect.Bool:
		return "true or false"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		return "a whole number within its range"
	}
}

// bodyProblem turns what decodeBody said into a problem.
func bodyProblem(message string) *wire.Problem {
	if strings.HasPrefix(message, notJSON) {
		return newProblem(http.StatusBadRequest, message)
	}
	if strings.HasPrefix(message, tooMany) {
		return newProblem(http.StatusRequestEntityTooLarge, message)
	}
	problem := newProblem(http.StatusUnprocessableEntity, message)
	_, _ = fmt.Sscanf(message, keyFormat, &problem.Field) // not every message names a key
	return problem
}

// textSchema describes wire.Text.
type textSchema struct{}

// Schema implements huma.SchemaProvider.
func (textSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{
		{Type: huma.TypeString},
		{
			Type: huma.TypeObject, Description: "Text that is not UTF-8.", Required: []string{"base64"},
			Properties: map[string]*huma.Schema{"base64": {Type: huma.TypeString, ContentEncoding: "base64"}},
		},
	}}
}
