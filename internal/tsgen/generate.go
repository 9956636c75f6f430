package main

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/turnkeeper/turnkeeper/events"
)

// names holds the types that TypeScript spells another way, or already has a
// meaning for.
var names = map[string]string{
	"int": "number", "bool": "boolean", "time.Time": "string", "Duration": "string",
	"jsontext.Value": "Record<string, unknown>",
	"Event":          "EventFields", "Type": "EventType", "Record": "LogRecord", "Error": "ErrorDetail",
}

type generator struct{ bytes.Buffer }

func (g *generator) printf(format string, args ...any) { fmt.Fprintf(g, format, args...) }

// generate reads the source for its comments and declarations, and asks the
// compiled package for what only code knows.
func generate(dir string) ([]byte, error) {
	pkg, err := parse(dir)
	if err != nil {
		return nil, err
	}
	g := &generator{}
	g.printf("// Code generated from the Go events package by internal/tsgen. DO NOT EDIT.\n")
	g.constants()
	g.events()
	for _, t := range pkg.Types {
		switch shape := t.Decl.Specs[0].(*ast.TypeSpec).Type.(type) {
		case *ast.StructType:
			g.object(t, shape)
		case *ast.Ident:
			if t.Name == "Query" {
				g.queries(t)
			} else if slices.ContainsFunc(t.Methods, func(f *doc.Func) bool { return f.Name == "Values" }) {
				g.union(t)
			}
		}
	}
	return g.Bytes(), nil
}

func parse(dir string) (*doc.Package, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	set := token.NewFileSet()
	var files []*ast.File
	for _, path := range paths {
		file, err := parser.ParseFile(set, path, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return doc.NewFromFiles(set, files, "events")
}

func (g *generator) constants() {
	var plain []rune
	for r := range rune(unicode.MaxASCII) {
		if events.EscapeToken(string(r)) == string(r) {
			plain = append(plain, r)
		}
	}
	final := func(c events.Code) bool { return !c.Retryable() }
	g.printf("\n")
	for _, c := range [][2]any{
		{"MAX_REQUEST_BYTES", events.MaxRequestBytes},
		{"MAX_TEXT_BYTES", events.MaxTextBytes},
		{"MAX_ID_BYTES", events.MaxIDBytes},
		{"MAX_PAGE", events.MaxPage},
		{"CURSOR_NOW", events.CursorNow},
		{"DEFAULT_SUBJECTS", events.DefaultSubjects},
		{"DEFAULT_RUNTIME", events.DefaultRuntime},
		{"UNESCAPED", string(plain)},
	} {
		g.printf("export const %s = %#v;\n", c[0], c[1])
	}
	g.printf("export const RETRYABLE_CODES: readonly Code[] = [%s];\n", quoted(slices.DeleteFunc(events.Code("").Values(), final), ", "))
}

// events writes one member of a union for each type of event, so that a missing
// or misplaced field fails to compile.
func (g *generator) events() {
	g.printf("\ntype Shaped<R extends keyof EventFields, O extends keyof EventFields> = {\n" +
		"  [F in R]-?: NonNullable<EventFields[F]>;\n} & Pick<EventFields, O>;\n")
	g.printf("\n/** An event, with the fields that its type requires and allows. */\nexport type TurnEvent =")
	for _, t := range events.Type("").Values() {
		shape := events.ShapeOf(t)
		g.printf("\n  | (Shaped<%s, %s> & { type: %q", quoted(shape.Required, " | "), quoted(shape.Optional, " | "), t)
		if len(shape.Statuses) > 0 {
			g.printf("; status: %s", quoted(shape.Statuses, " | "))
		}
		if len(shape.Kinds) > 0 {
			g.printf("; kind?: %s | undefined", quoted(shape.Kinds, " | "))
		}
		g.printf(" })")
	}
	g.printf(";\n\n/** One line of a turn's log. */\n" +
		`export type LogRecord = TurnEvent | (Decision & { type: "decision" }) | (Mark & { type: "mark" });` + "\n")
}

// object writes a struct that has a JSON form of its own.
func (g *generator) object(t *doc.Type, shape *ast.StructType) {
	var embedded []string
	body := &generator{}
	for _, field := range shape.Fields.List {
		if len(field.Names) == 0 {
			embedded = append(embedded, typeOf(field.Type))
		} else if field.Tag != nil {
			body.field(field)
		}
	}
	if body.Len() == 0 && embedded == nil {
		return
	}
	if body.Len() > 0 {
		embedded = append(embedded, "{\n"+body.String()+"}")
	}
	g.printf("\n%sexport type %s = %s;\n", comment("", t.Doc), nameOf(t.Name), strings.Join(embedded, " & "))
}

func (g *generator) field(f *ast.Field) {
	tag := reflect.StructTag(strings.Trim(f.Tag.Value, "`"))
	name, options, _ := strings.Cut(tag.Get("json"), ",")
	kind := typeOf(f.Type)
	if tag.Get("nullable") == "true" {
		kind += " | null"
	}
	if strings.Contains(options, "omit") {
		name, kind = name+"?", kind+" | undefined"
	}
	g.printf("%s  %s: %s;\n", comment("  ", f.Doc.Text()), name, kind)
}

func (g *generator) union(t *doc.Type) {
	g.printf("\n%sexport type %s =", comment("", t.Doc), nameOf(t.Name))
	for _, c := range constantsOf(t) {
		g.printf("\n  | %s", types.ExprString(c.Values[0]))
	}
	g.printf(";\n")
}

// queries reads each query's two types from the comment beside it.
func (g *generator) queries(t *doc.Type) {
	g.printf("\n/** What each query takes and returns. */\nexport type Queries = {\n")
	for _, c := range constantsOf(t) {
		takes, returns, _ := strings.Cut(strings.TrimSpace(c.Comment.Text()), ", ")
		g.printf("  %s: { takes: %s; returns: %s };\n", types.ExprString(c.Values[0]), takes, returns)
	}
	g.printf("};\n")
}

func constantsOf(t *doc.Type) (specs []*ast.ValueSpec) {
	for _, group := range t.Consts {
		for _, spec := range group.Decl.Specs {
			specs = append(specs, spec.(*ast.ValueSpec))
		}
	}
	return specs
}

func typeOf(expr ast.Expr) string {
	switch e := expr.(type) {
	case *ast.StarExpr:
		return typeOf(e.X)
	case *ast.ArrayType:
		return typeOf(e.Elt) + "[]"
	case *ast.MapType:
		record := "Record<" + typeOf(e.Key) + ", " + typeOf(e.Value) + ">"
		if typeOf(e.Key) != "string" {
			return "Partial<" + record + ">"
		}
		return record
	default:
		return nameOf(types.ExprString(e))
	}
}

func nameOf(goName string) string { return cmp.Or(names[goName], goName) }

func comment(indent, text string) string {
	if text == "" {
		return ""
	}
	return indent + "/** " + strings.Join(strings.Fields(text), " ") + " */\n"
}

func quoted[T ~string](values []T, separator string) string {
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = strconv.Quote(string(v))
	}
	return strings.Join(parts, separator)
}
