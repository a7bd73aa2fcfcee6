package rest

import (
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orbit-tasks/orbit/internal/jsonx"
)

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// Describe serves the routes' description at /openapi.json.
func (m *Mux[C]) Describe(title, version string) {
	document := sync.OnceValues(func() ([]byte, error) { return m.openAPI(title, version).MarshalJSON() })
	m.Raw(Route{Pattern: "GET /openapi.json", Summary: "Read this description", Public: true}, func(call *Call[C]) error {
		data, err := document()
		if err == nil {
			call.Writer.Header().Set("Content-Type", "application/json")
			_, _ = call.Writer.Write(data)
		}
		return err
	})
}

func (m *Mux[C]) openAPI(title, version string) *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	api := &huma.OpenAPI{OpenAPI: "3.1.0", Info: &huma.Info{Title: title, Version: version}, Components: &huma.Components{
		Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
	}}
	for _, route := range m.routes {
		api.AddOperation(route.operation(schemas))
	}
	return api
}

func (r *Route) operation(schemas huma.Registry) *huma.Operation {
	content := func(mediaType string, t reflect.Type) map[string]*huma.MediaType {
		switch t {
		case nil, reflect.TypeFor[None]():
			return nil
		case reflect.TypeFor[[]byte]():
			return map[string]*huma.MediaType{"application/octet-stream": {}}
		}
		return map[string]*huma.MediaType{mediaType: {Schema: schemas.Schema(t, true, "")}}
	}
	method, path, _ := strings.Cut(r.Pattern, " ")
	op := &huma.Operation{
		Method: method, Path: path, Summary: r.Summary, OperationID: strings.ToLower(strings.ReplaceAll(r.Summary, " ", "-")),
		Responses: map[string]*huma.Response{
			strconv.Itoa(r.Status): {Description: http.StatusText(r.Status), Content: content("application/json", r.Reply)},
			"default":              {Description: "Error", Content: content("application/problem+json", reflect.TypeFor[Problem]())},
		},
	}
	if !r.Public {
		op.Security = []map[string][]string{{"token": strings.Fields(string(r.Scope))}}
	}
	if body := content("application/json", r.Body); body != nil {
		op.RequestBody = &huma.RequestBody{Content: body}
	}
	for _, match := range pathParameter.FindAllStringSubmatch(path, -1) {
		op.Parameters = append(op.Parameters, &huma.Param{Name: match[1], In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	if r.Query != nil {
		fields := jsonx.Fields(r.Query)
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			op.Parameters = append(op.Parameters, &huma.Param{Name: name, In: "query", Schema: huma.SchemaFromField(schemas, fields[name], "")})
		}
	}
	return op
}
