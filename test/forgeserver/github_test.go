//go:build e2e

package forgeserver_test

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/credential"
	"agentrun.dev/agentrun/internal/forge/github"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/forgeserver"
	"agentrun.dev/agentrun/test/forgetest"
	"agentrun.dev/agentrun/test/harness"
)

// openAPI is GitHub's description of its REST API.
type openAPI struct {
	paths map[string]gjson.Result
	// components are keyed as a $ref names them.
	components map[string]gjson.Result
}

func readOpenAPI(t *testing.T, path string) openAPI {
	text, err := os.ReadFile(path)
	expect.NoError(t, err)
	api := openAPI{paths: gjson.GetBytes(text, "paths").Map(), components: map[string]gjson.Result{}}
	for kind, all := range gjson.GetBytes(text, "components").Map() {
		for name, component := range all.Map() {
			api.components["#/components/"+kind+"/"+name] = component
		}
	}
	return api
}

func (api openAPI) resolve(node gjson.Result) gjson.Result {
	if ref := node.Get("$ref"); ref.Exists() {
		return api.resolve(api.components[ref.Str])
	}
	return node
}

func (api openAPI) shapes(schema gjson.Result) (all []shape) {
	schema = api.resolve(schema)
	for _, choice := range slices.Concat(schema.Get("oneOf").Array(), schema.Get("anyOf").Array(), schema.Get("allOf").Array()) {
		all = append(all, api.shapes(choice)...)
	}
	if !schema.Get("type").Exists() {
		return all
	}
	own := shape{kinds: []string{schema.Get("type").Str}, field: func(name string) []shape {
		if name == "" {
			return api.shapes(schema.Get("items"))
		}
		return api.shapes(schema.Get("properties." + name))
	}}
	for _, value := range schema.Get("enum").Array() {
		own.values = append(own.values, value.String())
	}
	return append(all, own)
}

func (api openAPI) check(call forgeserver.Call) error {
	method, path, _ := strings.Cut(call.Pattern, " "+forgeserver.GitHubRoot)
	operation := api.paths[path].Get(strings.ToLower(method))
	const schema = "content.application/json.schema"
	var answers []shape
	for _, status := range []string{"200", "201"} {
		answers = append(answers, api.shapes(api.resolve(operation.Get("responses."+status)).Get(schema))...)
	}
	faults := []error{fits(call.Answer, answers, "the answer")}
	if call.Sent.Exists() {
		body := api.resolve(operation.Get("requestBody." + schema))
		faults = append(faults, fits(call.Sent, api.shapes(body), "the body"))
		for _, name := range body.Get("required").Array() {
			if !call.Sent.Get(name.Str).Exists() {
				faults = append(faults, fmt.Errorf("the body lacks %s", name))
			}
		}
	}
	for name, values := range call.URL.Query() {
		if !slices.ContainsFunc(operation.Get("parameters").Array(), func(parameter gjson.Result) bool {
			parameter = api.resolve(parameter)
			choices := parameter.Get("schema.enum")
			return parameter.Get("name").Str == name && (!choices.Exists() || strings.Contains(choices.Raw, `"`+values[0]+`"`))
		}) {
			faults = append(faults, fmt.Errorf("the parameter %s=%s is not described", name, values[0]))
		}
	}
	return errors.Join(faults...)
}

func TestTheGitHubClientAndItsStandInKeepToGitHubsDescriptions(t *testing.T) {
	t.Parallel()
	descriptions := harness.Hack(t, "github-api.sh")
	api := readOpenAPI(t, filepath.Join(descriptions, "api.github.com.json"))
	var queries sync.Map
	newRepository := func(t *testing.T) *forgeserver.Repository {
		repository := forgeserver.GitHub(t, "127.0.0.1")
		repository.Observe = func(call forgeserver.Call) {
			if strings.HasSuffix(call.Pattern, "/graphql") {
				queries.Store(call.Sent.Get("query").Str, true)
			} else if err := api.check(call); err != nil {
				t.Errorf("%s: %v", call.Pattern, err)
			}
		}
		return repository
	}
	t.Run("contract", func(t *testing.T) {
		forgetest.Run(t, func(t *testing.T) forgetest.Repository { return newRepository(t) }, github.New)
	})
	for _, fineGrained := range []bool{false, true} {
		repository := newRepository(t)
		repository.FineGrained = fineGrained
		jobsComeWithTheirLogs(t, repository, github.New)
	}

	withApp, dir := newRepository(t), t.TempDir()
	for key, value := range withApp.InstallApp(time.Hour).Secret() {
		expect.NoError(t, os.WriteFile(filepath.Join(dir, key), []byte(value), 0o600))
	}
	address, err := url.Parse(withApp.URL())
	expect.NoError(t, err)
	options := forgetest.Options(t, withApp.URL(), "")
	options.Token = credential.New(credential.Options{Dir: dir, Repository: address}).Token
	access, err := github.New(options).Access(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "an App's access", access, forge.Access{Login: forgetest.Agent + "[bot]", DefaultBranch: "main", CanPush: true})

	validate := exec.Command("node", "--input-type=module", "-e", `import {validate} from '@octokit/graphql-schema'
for (const query of process.argv.slice(1)) for (const fault of validate(query)) console.log(query, fault.message)`)
	validate.Dir = descriptions
	queries.Range(func(query, _ any) bool {
		validate.Args = append(validate.Args, query.(string))
		return true
	})
	expect.Equal(t, "the number of queries", len(validate.Args[4:]), 4)
	faults, err := validate.CombinedOutput()
	expect.Equal(t, "the faults of the GraphQL queries", string(faults), "")
	expect.NoError(t, err)
}
