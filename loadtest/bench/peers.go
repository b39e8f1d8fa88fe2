package main

import (
	"context"
	"log/slog"

	"github.com/cespare/xxhash/v2"
	"github.com/growthbook/growthbook-golang"
	"github.com/launchdarkly/go-sdk-common/v3/ldcontext"
	evaluation "github.com/launchdarkly/go-server-sdk-evaluation/v3"
	"github.com/launchdarkly/go-server-sdk-evaluation/v3/ldmodel"
)

// decider returns a person's variant, or "" for one who is not eligible.
type decider func(*person) string

func plainGo(p *person) string {
	if c := p.country; c != "US" && c != "CA" && c != "GB" && c != "DE" || p.age < 18 || p.plan != "pro" {
		return ""
	}
	return [...]string{"control", "treatment"}[xxhash.Sum64String(p.id)>>63]
}

type noOtherFlags struct{}

func (noOtherFlags) GetFeatureFlag(string) *ldmodel.FeatureFlag { return nil }
func (noOtherFlags) GetSegment(string) *ldmodel.Segment         { return nil }

func launchDarkly() decider {
	flag := must(ldmodel.NewJSONDataModelSerialization().UnmarshalFeatureFlag([]byte(`{
		"key":"e","on":true,"salt":"s","variations":["control","treatment",""],"fallthrough":{"variation":2},
		"rules":[{"id":"r","clauses":[
			{"attribute":"country","op":"in","values":["US","CA","GB","DE"]},
			{"attribute":"age","op":"greaterThanOrEqual","values":[18]},
			{"attribute":"plan","op":"in","values":["pro"]}],
		"rollout":{"variations":[{"variation":0,"weight":50000},{"variation":1,"weight":50000}]}}]}`)))
	evaluator := evaluation.NewEvaluator(noOtherFlags{})
	return func(p *person) string {
		user := ldcontext.NewBuilder(p.id).SetString("country", p.country).SetInt("age", p.age).SetString("plan", p.plan).Build()
		return evaluator.Evaluate(&flag, user, nil).Detail.Value.StringValue()
	}
}

func growthBook() decider {
	ctx := context.Background()
	client := must(growthbook.NewClient(ctx, growthbook.WithLogger(slog.New(slog.DiscardHandler)), growthbook.WithJsonFeatures(`{"e":{"defaultValue":"","rules":[{
		"condition":{"country":{"$in":["US","CA","GB","DE"]},"age":{"$gte":18},"plan":"pro"},
		"variations":["control","treatment"],"weights":[0.5,0.5],"hashVersion":2}]}}`)))
	return func(p *person) string {
		user, _ := client.WithAttributes(growthbook.Attributes{"id": p.id, "country": p.country, "age": p.age, "plan": p.plan}) // a failure shows in the answers
		return user.EvalFeature(ctx, "e").Value.(string)
	}
}
