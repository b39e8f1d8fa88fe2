package event

import (
	"slices"

	"github.com/go-faster/jx"
)

// Type is the kind of an event. Its numbers are stored.
type Type uint8

// The types. A Loss says that Value events could not be kept. Its Item is the
// name of the outcomes, if they had one; its Class the cause; and its Request the sender.
// An Alias says that its Unit and its Item are one person. A Profile has a unit's attributes from its Time on.
const (
	Exposure Type = 1 + iota
	Prediction
	Outcome
	Loss
	Alias
	Profile
)

// Sendable lists, for people, the types that applications log.
const Sendable = "exposure, prediction, outcome, alias or profile"

var typeNames = [...]string{Exposure: "exposure", Prediction: "prediction", Outcome: "outcome", Loss: "loss", Alias: "alias", Profile: "profile"}

func (t Type) String() string { return typeNames[t] }

// ParseType returns 0 for an unknown name.
func ParseType(name string) Type { return Type(max(0, slices.Index(typeNames[:], name))) }

// The warehouse keeps aliases and profiles as outcomes of these names. More values in its column of types would slow every read of the rows from before.
const (
	AliasesName  = "(aliases)"
	ProfilesName = "(profiles)"
)

// Stored returns the type that the warehouse has for this one.
func (t Type) Stored() Type {
	if t == Alias || t == Profile {
		return Outcome
	}
	return t
}

// StoredName returns the name that the warehouse has for the event.
func (e *Event) StoredName() string {
	switch e.Type {
	case Alias:
		return AliasesName
	case Profile:
		return ProfilesName
	}
	return e.Name
}

// types is a set of them.
type types uint8

const (
	inExposure   types = 1 << Exposure
	inPrediction types = 1 << Prediction
	inOutcome    types = 1 << Outcome
	inLoss       types = 1 << Loss
	inAlias      types = 1 << Alias
	inProfile    types = 1 << Profile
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
	text Text
	read func(*Received, *jx.Decoder) error
	// notInFiles is set where a file has no column of this name.
	notInFiles bool
	// onlyMapped is set where the first release ignored a column of this name, so that only --column binds it.
	onlyMapped bool
}

// ClusterField is an exposure's value of the attribute that a design goes by. The event keeps it as its Item.
const ClusterField = "cluster"

// fields serves decoding, encoding, validation and the importer.
var fields = []field{
	{name: "type", in: inAny, read: readType, notInFiles: true},
	{name: "experiment", in: inExperiment | inLoss, required: inExperiment, text: nameText},
	{name: "name", in: inOutcome, required: inOutcome, text: nameText},
	{name: "unit", in: ofUnit, required: ofUnit &^ inOutcome, text: unitText},
	{name: "alias", in: inAlias, required: inAlias, text: itemText},
	{name: "variant", in: inExperiment, required: inExperiment, text: variantText},
	{name: "request", in: inExperiment | inOutcome, text: requestText},
	{name: "item", in: inPrediction | inOutcome, text: itemText},
	{name: ClusterField, in: inExposure, text: itemText, onlyMapped: true},
	{name: "outcome", in: inLoss, text: itemText},
	{name: "score", in: inPrediction, read: readValue},
	{name: "value", in: inOutcome | inLoss, read: readValue},
	{name: "class", in: inPrediction | inOutcome, text: classText},
	{name: "cause", in: inLoss, text: classText},
	{name: "items", in: inPrediction, read: readItems},
	{name: "positive", in: inPrediction, read: readFlag(Positive, HasPositive)},
	{name: "shadow", in: inPrediction, read: readFlag(Shadow, 0)},
	{name: "censored", in: inPrediction, read: readFlag(Censored, 0)},
	{name: "fallback", in: inPrediction, read: readFlag(Fallback, 0), onlyMapped: true},
	{name: "scores", in: inPrediction, read: readScores, onlyMapped: true},
	{name: "teams", in: inPrediction, read: readTeams, notInFiles: true},
	{name: "probability", in: inOutcome, read: readProbability, onlyMapped: true},
	{name: "enrolled", in: inExperiment, read: readEnrolled},
	{name: "phase", in: inExperiment, read: readPhase},
	{name: "period", in: inExperiment, read: readPeriod, onlyMapped: true},
	{name: "time", in: inAny, read: readTime},
	{name: "id", in: inAny, text: idText},
	{name: "attributes", in: ofUnit &^ inAlias, read: readAttributes, notInFiles: true},
}

// Text is one of an event's texts.
type Text uint8

const (
	nameText Text = 1 + iota
	unitText
	variantText
	requestText
	itemText
	classText
	idText
)

// TextColumns has each text under the name of the warehouse's column for it.
var TextColumns = map[string]Text{
	"name": nameText, "unit": unitText, "variant": variantText, "request": requestText, "item": itemText, "class": classText, "id": idText,
}

// Of returns where an event keeps the text. A switch lets the event stay on its caller's stack, which a function in the table would not.
func (t Text) Of(e *Event) *string {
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
