package run

import (
	"reflect"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
)

func TestRepoKeepsTheTemplatesSettingsForTheSameRepository(t *testing.T) {
	known := v1.Repository{URL: "https://git.example.com/team/app.git", Ref: "main", Path: "src", SecretName: "git", Push: []string{"release/*"}}
	for url, same := range map[string]bool{
		known.URL: true, "https://git.example.com/Team/app/": true, "git@git.example.com:team/app.git": true,
		"https://git.example.com/team/other.git": false, "https://other.example.com/team/app.git": false, "app": false,
	} {
		named := v1.Repository{URL: url, Ref: "topic"}
		want := named
		if same {
			want = known
			want.Ref = named.Ref
		}
		if got := inherit(named, []v1.Repository{known}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v", url, got)
		}
	}
}
