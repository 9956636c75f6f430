package main

// groupBy splits items by key. Groups, and the items in each, keep their order.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		i, seen := index[key(item)]
		if !seen {
			i, index[key(item)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}
