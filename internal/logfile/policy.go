package logfile

import (
	"fmt"
	"io"
	"os"

	"github.com/turnkeeper/turnkeeper/internal/logfile/jsonl"
	"github.com/turnkeeper/turnkeeper/settlement"
)

// ReadPolicies reads a policy file. The empty path gives the defaults.
func ReadPolicies(path string) (*settlement.Policies, error) {
	if path == "" {
		return settlement.DefaultPolicies(), nil
	}
	policies, err := readPolicies(path)
	if err != nil {
		return nil, fmt.Errorf("read policy file %w", inFile(path, err))
	}
	return policies, nil
}

func readPolicies(path string) (*settlement.Policies, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(jsonl.Text(file))
	if err != nil {
		return nil, err
	}
	return settlement.ParsePolicies(text)
}
