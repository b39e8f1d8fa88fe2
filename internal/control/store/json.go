package store

import (
	"context"
	"encoding/json"
)

// GetJSON decodes a document. With ErrNotFound, it returns the zero value.
func GetJSON[T any](ctx context.Context, s Store, folder, name string) (value T, err error) {
	document, err := s.Get(ctx, folder, name)
	if err == nil {
		err = json.Unmarshal(document, &value)
	}
	return value, err
}

// PutJSON stores a value as a document.
func PutJSON(ctx context.Context, s Store, folder, name string, value any) error {
	document, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.Put(ctx, folder, name, document)
}
