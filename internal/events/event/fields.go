package event

import (
	"slices"

	"github.com/go-faster/jx"
)

// Type is the kind of an event. Its numbers are stored.
type Type uint8

// The types.
const (
	Exposure Type = 1 + iota
	Prediction
	Outcome
	// Loss says that Value events could not be kept.
	Loss
	// Alias says that two ids are one person's.
	Alias
	// Profile has a unit's attributes from its Time on.
	Profile
	// TurnedAway says that a unit came while its bucket belonged to a dropped arm. Should another arm get that bucket,
	// the unit would otherwise pass for a newcomer, and the arm would hold more regulars than the rest.
	TurnedAway
)

// Sendable lists, for people, the types that applications log.
const Sendable = "exposure, prediction, outcome, alias or profile"

var typeNames = [...]string{
	Exposure: "exposure", Prediction: "prediction", Outcome: "outcome", Loss: "loss",
	Alias: "alias", Profile: "profile", TurnedAway: "turned_away",
}

func (t Type) String() string { return typeNames[t] }

// ParseType reads the type of an event in JSON or in a file. It returns 0 for an unknown name.
func ParseType(name string) Type { return Type(max(0, slices.Index(typeNames[:TurnedAway], name))) }

// IsIdentity reports whether events of the type say who a unit is. Those hold however old they are.
func (t Type) IsIdentity() bool { return t == Alias || t == Profile }

// types is a set of them.
type types uint8

const (
	inExposure   types = 1 << Exposure
	inPrediction types = 1 << Prediction
	inOutcome    types = 1 << Outcome
	inLoss       types = 1 << Loss
	inAlias      types = 1 << Alias
	inProfile    types = 1 << Profile
	inTurnedAway types = 1 << TurnedAway
	inExperiment       = inExposure | inPrediction
	ofUnit             = inExperiment | inOutcome | inAlias | inProfile
	inAny              = ofUnit | inLoss
)

func (set types) has(t Type) bool { return set&(1<<t) != 0 }

// field is a member of an event in JSON, and a column of that name in a file.
type field struct {
	name         string
	in, required types
	// A text says where the Event keeps it. Any other field has read.
	text text
	read func(*Received, *jx.Decoder) error
	// notInFiles is set where a file has no column of this name.
	notInFiles bool
	// onlyMapped is set where the first release ignored a column of this name, so that only --column binds it.
	onlyMapped bool
}

// ClusterField is what JSON and files call an exposure's Cluster.
const ClusterField = "cluster"

// fields serves decoding, encoding, validation and the importer.
var fields = []field{
	{name: "type", in: inAny, read: readType, notInFiles: true},
	{name: "experiment", in: inExperiment | inLoss, required: inExperiment, text: nameText},
	{name: "name", in: inOutcome, required: inOutcome, text: nameText},
	{name: "unit", in: ofUnit | inTurnedAway, required: ofUnit&^inOutcome | inTurnedAway, text: unitText},
	{name: "alias", in: inAlias, required: inAlias, text: aliasText},
	{name: "variant", in: inExperiment, required: inExperiment, text: variantText},
	{name: "request", in: inExperiment | inOutcome, text: requestText},
	{name: "item", in: inPrediction | inOutcome, text: itemText},
	{name: ClusterField, in: inExposure, text: clusterText, onlyMapped: true},
	{name: "outcome", in: inLoss, text: lostOutcomeText},
	{name: "score", in: inPrediction, read: readValue},
	{name: "value", in: inOutcome | inLoss, read: readValue},
	{name: "class", in: inPrediction | inOutcome, text: classText},
	{name: "cause", in: inLoss, text: causeText},
	{name: "items", in: inPrediction, read: readItems},
	{name: "positive", in: inPrediction, read: readFlag(Positive, HasPositive)},
	{name: "shadow", in: inPrediction, read: readFlag(Shadow, 0)},
	{name: "censored", in: inPrediction, read: readFlag(Censored, 0)},
	{name: "fallback", in: inPrediction, read: readFlag(Fallback, 0), onlyMapped: true},
	{name: "scores", in: inPrediction, read: readScores, onlyMapped: true},
	{name: "teams", in: inPrediction, read: readTeams},
	{name: "probability", in: inOutcome, read: readProbability, onlyMapped: true},
	{name: "enrolled", in: inExperiment, read: readEnrolled},
	{name: "phase", in: inExperiment, read: readPhase},
	{name: "period", in: inExperiment, read: readPeriod, onlyMapped: true},
	{name: "time", in: inAny, read: readTime},
	{name: "no_amount", in: inOutcome, read: readFlag(NoAmount, 0), notInFiles: true},
	{name: "date_only", in: ofUnit, read: readFlag(DateOnly, 0), notInFiles: true},
	{name: "id", in: inAny, text: idText},
	{name: "attributes", in: ofUnit &^ inAlias, read: readAttributes, notInFiles: true},
}

// text is one of an event's texts.
type text uint8

const (
	nameText text = 1 + iota
	unitText
	variantText
	requestText
	itemText
	classText
	clusterText
	aliasText
	idText
	// These are the Notice's.
	lostOutcomeText
	causeText
)

// of reads the text.
func (t text) of(e *Event) string {
	if t >= lostOutcomeText && e.Notice == nil {
		return ""
	}
	return *t.in(e)
}

// in returns where an event keeps the text. A switch lets the event stay on its caller's stack, which a function in
// the table would not.
func (t text) in(e *Event) *string {
	if t >= lostOutcomeText && e.Notice == nil {
		e.Notice = new(Notice)
	}
	switch t {
	case nameText:
		return &e.Name
	case unitText:
		return &e.Unit
	case variantText:
		return &e.Variant
	case requestText:
		return &e.Request
	case itemText:
		return &e.Item
	case classText:
		return &e.Class
	case clusterText:
		return &e.Cluster
	case aliasText:
		return &e.Alias
	case lostOutcomeText:
		return &e.Notice.Outcome
	case causeText:
		return &e.Notice.Cause
	}
	return &e.ID
}

var fieldNamed, textsOf = indexFields()

func indexFields() (named map[string]*field, texts [len(typeNames)][]*field) {
	named = map[string]*field{}
	for i := range fields {
		f := &fields[i]
		named[f.name] = f
		for t := range texts {
			if f.text != 0 && f.in.has(Type(t)) {
				texts[t] = append(texts[t], f)
			}
		}
	}
	return named, texts
}

// FileColumns lists the fields that a file of this type of event may have.
func (t Type) FileColumns() (names []string) {
	for _, f := range fields {
		if f.in.has(t) && !f.notInFiles {
			names = append(names, f.name)
		}
	}
	return names
}

// BindsByName reports whether a file's column of that name is read without being asked for.
func BindsByName(field string) bool { return !fieldNamed[field].onlyMapped }

// NameField is what JSON calls Name in this type of event. It is empty for a type that has none.
func (t Type) NameField() string {
	if f := textsOf[t][0]; f.text == nameText {
		return f.name
	}
	return ""
}

func (t Type) valueField() string {
	if t == Prediction {
		return "score"
	}
	return "value"
}
