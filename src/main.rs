fn main() -> std::process::ExitCode {
    pqshake::command_line()
}
