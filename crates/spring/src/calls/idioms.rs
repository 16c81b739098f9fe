//! What the methods of collections, streams and futures do, in Java and Kotlin, by their names.

/// What a method does with the futures that it is called on and with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Waits,
    /// Its result holds the same items, and it looks at none of them.
    Repackages,
    /// Its result depends on its receiver, or holds items of it.
    Derives,
    /// Its result depends on its receiver and on its arguments.
    Combines,
    /// Its result holds what its function returns.
    Maps,
    /// It puts its last argument into its receiver.
    Stores,
    Other,
}

pub fn effect(name: &str, arguments: usize) -> Effect {
    match (name, arguments) {
        ("join" | "get", 0) | ("get", 2) => Effect::Waits,
        ("stream" | "toList" | "toSet" | "toTypedArray" | "asSequence" | "toMutableList", 0)
        | ("toCompletableFuture" | "completable", 0) => Effect::Repackages,
        (
            "get" | "collect" | "toArray" | "values" | "filter" | "first" | "getFirst" | "iterator",
            _,
        )
        | ("next" | "thenApply" | "thenApplyAsync" | "thenAccept" | "thenAcceptAsync", _)
        | ("thenRun" | "thenRunAsync" | "thenCompose" | "thenComposeAsync" | "handle", _)
        | ("handleAsync" | "whenComplete" | "whenCompleteAsync" | "exceptionally", _)
        | ("exceptionallyCompose" | "orTimeout" | "completeOnTimeout", _) => Effect::Derives,
        ("allOf" | "anyOf" | "thenCombine" | "thenCombineAsync" | "thenAcceptBoth", _)
        | ("runAfterBoth" | "applyToEither" | "of" | "asList" | "listOf" | "mutableListOf", _)
        | ("stream", _) => Effect::Combines,
        ("map" | "mapNotNull" | "mapIndexed" | "mapToObj" | "flatMap" | "associateWith", 1) => {
            Effect::Maps
        }
        ("add" | "addAll" | "put", 1 | 2) => Effect::Stores,
        _ => Effect::Other,
    }
}

/// Whether the method ignores what its function returns.
pub fn drops_result(name: &str) -> bool {
    consumes_items(name)
        || matches!(
            name,
            "runAsync" | "thenRun" | "thenAccept" | "executeWithoutResult"
        )
}

fn consumes_items(name: &str) -> bool {
    matches!(
        name,
        "forEach"
            | "forEachOrdered"
            | "forEachIndexed"
            | "forEachRemaining"
            | "onEach"
            | "peek"
            | "ifPresent"
            | "ifPresentOrElse"
            | "ifAvailable"
            | "ifUnique"
            | "repeat"
    )
}

/// Whether the method calls its function on its own thread, with each item as the last argument.
pub fn visits_items(name: &str) -> bool {
    consumes_items(name)
        || effect(name, 1) == Effect::Maps
        || matches!(
            name,
            "filter" | "mapToInt" | "mapToLong" | "mapToDouble" | "sumOf" | "anyMatch" | "allMatch"
        )
}

/// Whether the method calls its function at once, with no item.
pub fn calls_at_once(name: &str) -> bool {
    matches!(
        name,
        "orElseGet" | "computeIfAbsent" | "runCatching" | "synchronized" | "withLock" | "use"
    )
}

/// Whether a method of a generic container returns one of its items.
pub fn returns_item(name: &str) -> bool {
    matches!(
        name,
        "get"
            | "getObject"
            | "getIfAvailable"
            | "getIfUnique"
            | "getOrDefault"
            | "getValue"
            | "getFirst"
            | "getLast"
            | "first"
            | "firstOrNull"
            | "last"
            | "single"
            | "find"
            | "next"
            | "orElse"
            | "orElseGet"
            | "orElseThrow"
    )
}

/// Whether a method of a generic container returns another container of the same items.
pub fn returns_items(name: &str) -> bool {
    matches!(
        name,
        "stream"
            | "orderedStream"
            | "parallelStream"
            | "values"
            | "filter"
            | "sorted"
            | "distinct"
            | "limit"
            | "iterator"
            | "findFirst"
            | "findAny"
            | "toList"
            | "asSequence"
    )
}

/// Whether the library type's last type argument is the type of its items.
pub fn is_container(name: &str) -> bool {
    [
        "List",
        "Set",
        "Map",
        "Queue",
        "Deque",
        "Collection",
        "Provider",
    ]
    .iter()
    .any(|end| name.ends_with(end))
        || matches!(
            name,
            "Array"
                | "Iterable"
                | "Iterator"
                | "Stream"
                | "Sequence"
                | "Optional"
                | "Supplier"
                | "Lazy"
                | "ObjectFactory"
                | "AtomicReference"
        )
}
