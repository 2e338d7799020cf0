"""The series as it is stored. The rest of the tool reads it through `Fork.parsed_series`."""
