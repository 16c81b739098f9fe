//! Keeps passwords out of error messages.

/// Hides any argument that may hold a password. clap quotes a misplaced argument in its usage error.
pub fn without_secrets(message: &str) -> String {
    let arguments = std::env::args_os()
        .skip(1)
        .map(|argument| argument.to_string_lossy().into_owned());
    arguments.fold(message.to_owned(), |message, argument| {
        let value = argument
            .strip_prefix("--")
            .and_then(|option| option.split_once('='));
        let value = value.map_or(argument.as_str(), |(_, value)| value);
        let has_credentials = value.contains("://") && value.contains('@');
        if has_credentials || value.to_lowercase().contains("password=") {
            message.replace(value, "<connection string>")
        } else {
            message
        }
    })
}
