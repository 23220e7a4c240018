package main

import (
	"go/ast"
	"go/build"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const repository = "../.."

// sources reads packages for their constants, exported or not.
type sources struct {
	t        *testing.T
	files    *token.FileSet
	syntax   map[string][]*ast.File
	packages map[string]*types.Package
}

func (s *sources) parse(path string) []*ast.File {
	if _, parsed := s.syntax[path]; !parsed {
		dir := filepath.Join(repository, strings.TrimPrefix(path, module))
		found, _ := build.ImportDir(dir, 0) // a folder without Go has no files
		for _, name := range found.GoFiles {
			file, err := parser.ParseFile(s.files, filepath.Join(dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				s.t.Fatal(err)
			}
			s.syntax[path] = append(s.syntax[path], file)
		}
	}
	return s.syntax[path]
}

// unitsOfTime is all that a limit takes from any library.
const unitsOfTime = "package time; type Duration int64; const (Second Duration = 1e9; Minute = 60 * Second; Hour = 60 * Minute)"

// Import leaves out the libraries, and so ignores errors.
func (s *sources) Import(path string) (*types.Package, error) {
	if path == "time" {
		file, _ := parser.ParseFile(s.files, "", unitsOfTime, 0) // a mistake in it shows as an unknown figure
		s.syntax[path] = []*ast.File{file}
	} else if !strings.HasPrefix(path, module) {
		return nil, fs.ErrNotExist
	}
	if s.packages[path] == nil {
		config := types.Config{Importer: s, IgnoreFuncBodies: true, Error: func(error) {}}
		s.packages[path], _ = config.Check(path, s.files, s.parse(path), nil)
	}
	return s.packages[path], nil
}

// constant finds "portal.MaxPosts", if it exists.
func (s *sources) constant(name string) *types.Const {
	dir, name, _ := strings.Cut(name, ".")
	from, _ := s.Import(module + dir)
	found, _ := from.Scope().Lookup(name).(*types.Const)
	return found
}

// inPlainUnits gives bytes, seconds or dollars.
func inPlainUnits(c *types.Const) float64 {
	value, _ := constant.Float64Val(c.Val())
	switch c.Type().String() {
	case module + "cluster.Size":
		return value * (1 << 20)
	case module + "cluster.Money":
		return value / 100
	case "time.Duration":
		return value / 1e9
	}
	return value
}

// messages returns the product's string literals, and the package-level constants named as limits that its formatted messages state.
func (s *sources) messages() (literals string, stated []string) {
	var text strings.Builder
	isLimit := regexp.MustCompile(`^([Mm]ax|[Ll]ongest)[A-Z]`)
	err := filepath.WalkDir(repository, func(path string, entry fs.DirEntry, err error) error {
		dir, _ := filepath.Rel(repository, path)
		if err != nil || !entry.IsDir() {
			return err
		} else if slices.Contains([]string{".git", "testdata", "allot-bench"}, entry.Name()) {
			return filepath.SkipDir
		}
		for _, file := range s.parse(module + dir) {
			for node := range ast.Preorder(file) {
				if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
					text.WriteString(literal.Value)
				}
				for _, name := range namesInRefusal(node) {
					if isLimit.MatchString(name) && s.constant(dir+"."+name) != nil {
						stated = append(stated, dir+"."+name)
					}
				}
			}
		}
		return nil
	})
	if err != nil {
		s.t.Fatal(err)
	}
	return text.String(), slices.Compact(slices.Sorted(slices.Values(stated)))
}

func namesInRefusal(node ast.Node) (names []string) {
	call, isCall := node.(*ast.CallExpr)
	if !isCall || !slices.ContainsFunc([]string{"Errorf", "Invalidf", "Conflictf", "Forbiddenf"}, func(f string) bool { return strings.HasSuffix(types.ExprString(call.Fun), f) }) {
		return nil
	}
	for _, argument := range call.Args {
		ast.Inspect(argument, func(part ast.Node) bool {
			if name, ok := part.(*ast.Ident); ok {
				names = append(names, name.Name)
			}
			_, isOthers := part.(*ast.SelectorExpr)
			return !isOthers
		})
	}
	return names
}

func TestTheTableOfLimitsIsTheCodes(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(repository, "docs/limits.md"))
	if err != nil {
		t.Fatal(err)
	}
	s := &sources{t, token.NewFileSet(), map[string][]*ast.File{}, map[string]*types.Package{}}
	units := map[string]float64{"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40, "minutes": 60, "hours": 3600, "days": 86400}
	listed := []string{"portal.MaxScriptBytes"} // it is sbatch's
	for _, figure := range regexp.MustCompile(`(?:(\d[\d,]*)(?: (\w+))?)?<!--(\S+)-->`).FindAllStringSubmatch(string(page), -1) {
		number, _ := strconv.ParseFloat(strings.ReplaceAll(figure[1], ",", ""), 64)
		if c := s.constant(figure[3]); c == nil {
			t.Errorf("%s: there is no such constant", figure[0])
		} else if number*max(1, units[figure[2]]) != inPlainUnits(c) {
			t.Errorf("%s: the code has %s", figure[0], c.Val())
		}
		listed = append(listed, figure[3])
	}
	literals, stated := s.messages()
	for _, quoted := range regexp.MustCompile(`“(.*?)”`).FindAllStringSubmatch(string(page), -1) {
		if !strings.Contains(literals, quoted[1]) {
			t.Errorf("no message says %s", quoted[0])
		}
	}
	if !slices.Contains(stated, "cluster.MaxLabels") {
		t.Errorf("the limits in refusals were not found: %v", stated)
	}
	for _, name := range stated {
		if !slices.Contains(listed, name) {
			t.Errorf("a refusal states %s, which needs a place in docs/limits.md", name)
		}
	}
}
