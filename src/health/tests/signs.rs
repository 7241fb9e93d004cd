//! The word of a card's driver and of the kernel, and what an update takes away.

const DAY: u64 = 24 * 60;
const EXTENSIONS: &str = "CL_DEVICE_EXTENSIONS";

super::stories! {
    a_condemned_card_is_unavailable_until_nvml_takes_it_back:
        [Lists("ab"), Flags('b', &[RecoveryAction(9)]), Lists("ab"), Open("device_unavailable b"), Says("recovery action 9"), Unhealthy("b"),
         Flags('b', &[]), Lists("ab"), Open("")];
    its_last_word_outlasts_a_restart_and_a_silence_until_clear:
        [Flags('a', &[Lost]), Lists("a"), NvmlIsSilent(true), Lists("a"), Minutes(5), Restart(0), Lists("a"), Alerting("device_unavailable a"),
         Clear("a"), Lists("a"), Open("")];
    a_reboot_is_taken_to_mend_all_but_a_failed_remapping:
        [Flags('a', &[NeedsReset]), Flags('b', &[RemappingFailed]), Lists("ab"), NvmlIsSilent(true), Reboot, Lists("ab"), Open("device_unavailable b")];
    clear_does_not_overrule_what_nvml_still_says:
        [Flags('a', &[RemappingFailed]), Lists("a"), Clear("a"), Open("device_unavailable a")];
    a_fault_explains_the_error_that_caused_it_and_the_probes_that_it_spoilt:
        [Counts('a', Uncorrectable, 0), Lists("a"), Fail("aa", Context), Counts('a', Uncorrectable, 1), Flags('a', &[NeedsReset, RemappingPending]),
         Lists("a"), Open("device_unavailable a"), Flags('a', &[]), Lists("a"), Open("hardware_errors a")];
    a_new_card_does_not_answer_for_the_old_ones_errors:
        [Counts('a', Uncorrectable, 0), Lists("a"), Counts('a', Uncorrectable, 1), Lists("a"), Open("hardware_errors a"),
         NewUuid('a'), Counts('a', Uncorrectable, 7), Reboot, Lists("a"), Open("")];
    a_pending_remapping_warns_for_as_long_as_it_is_pending:
        [Flags('a', &[RemappingPending]), Lists("a"), Minutes(2 * DAY), Lists("a"), Pass("a"), Alerting("hardware_errors a"), Unhealthy(""),
         Flags('a', &[]), Lists("a"), Pass("a"), Open("")];

    a_rise_stands_for_a_day_through_restarts_and_a_fall:
        [Counts('a', Uncorrectable, 2), Lists("a"), Open(""), Counts('a', Uncorrectable, 3), Lists("a"), Minutes(30), Counts('a', Uncorrectable, 0),
         Restart(0), Alerting("hardware_errors a"), Lists("a"), Pass("a"), Minutes(DAY - 31), Open("hardware_errors a"), Minutes(1), Open("")];
    a_rise_while_the_exporter_was_stopped_is_seen:
        [Counts('a', Uncorrectable, 2), Counts('b', FatalLink, 0), Counts('c', CorrectedLink, 0), Lists("abc"),
         Counts('a', Uncorrectable, 3), Counts('b', FatalLink, 1), Counts('c', CorrectedLink, 500), Restart(50), Lists("abc"),
         Open("hardware_errors a, hardware_errors b, hardware_errors c")];
    after_a_reboot_only_a_memory_count_can_have_risen:
        [Counts('a', Uncorrectable, 2), Counts('b', FatalLink, 0), Lists("ab"), Counts('a', Uncorrectable, 3), Counts('b', FatalLink, 1),
         Reboot, Lists("ab"), Open("hardware_errors a")];
    corrected_errors_add_up_within_an_hour:
        [Counts('a', CorrectedLink, 0), Lists("a"), Counts('a', CorrectedLink, 300), Lists("a"), Minutes(59), Counts('a', CorrectedLink, 499), Lists("a"), Open(""),
         Counts('a', CorrectedLink, 500), Lists("a"), Open("hardware_errors a"), Clear("a"), Counts('a', CorrectedLink, 501), Lists("a"), Open("")];
    and_not_over_a_longer_time:
        [Counts('a', CorrectedLink, 0), Lists("a"), Counts('a', CorrectedLink, 300), Lists("a"), Minutes(60), Counts('a', CorrectedLink, 600), Lists("a"),
         Counts('a', CorrectedLink, 2000), Restart(180), Lists("a"), Open("")];
    a_count_at_its_limit_is_a_rise_like_any_other:
        [Counts('a', CorrectedLink, 0), Lists("a"), Counts('a', CorrectedLink, u64::MAX), Lists("a"), Open("hardware_errors a")];
    the_link_errors_of_a_guests_resets_are_the_past:
        [Counts('a', FatalLink, 0), Lists("ab"), Vfio("a"), Lists("b"), Counts('a', FatalLink, 2), Vfio(""), Lists("ab"), Open("")];

    a_slowdown_counts_in_the_second_listing:
        [Runs('a', 100, 900, PowerBrake), Lists("a"), Minutes(1), Open(""), Lists("a"), Open("slow a"), Says("at 900 of 2100 MHz, and the power brake"),
         Runs('a', 100, 2000, NoneGiven), Lists("a"), Open("")];
    a_dip_in_the_jobs_load_does_not_end_it_but_a_silence_does:
        [Runs('a', 100, 900, Heat), Lists("a"), Lists("a"), Minutes(60), Runs('a', 30, 900, Heat), Lists("a"), Alerting("slow a"),
         NvmlIsSilent(true), Lists("a"), Open("")];
    two_slowdowns_an_hour_apart_are_not_in_a_row:
        [Runs('a', 100, 900, Heat), Lists("a"), Restart(60), Lists("a"), Open("")];
    a_slowdown_now_and_then_does_not:
        [Times(3, &[Runs('a', 100, 900, HardwareSlowdown), Lists("a"), Open(""), Runs('a', 100, 2000, NoneGiven), Lists("a")])];
    a_low_clock_needs_a_full_load_and_no_reason:
        [Runs('a', 89, 600, NoneGiven), Runs('b', 100, 600, Ordinary), Runs('c', 100, 700, NoneGiven), Runs('d', 0, 300, Heat), Runs('e', 90, 699, NoneGiven),
         Lists("abcde"), Restart(1), Lists("abcde"), Open("slow e")];

    an_update_that_takes_fp64_away_says_so_and_warns_until_it_is_back:
        [Answers(EXTENSIONS, "cl_khr_fp64"), Lists("a"), Answers(EXTENSIONS, "cl_khr_icd"), NewDriverVersion, Reboot, Lists("a"),
         Says("to 1: it has lost fp64"), Open("capability_lost a"), Minutes(30), Restart(0), Alerting("capability_lost a"),
         Answers(EXTENSIONS, "cl_amd_fp64"), NewDriverVersion, Lists("a"), Says("to 2: it has gained fp64"), Open("")];
    an_unanswered_query_is_no_loss:
        [Answers(EXTENSIONS, "cl_khr_fp64"), Lists("a"), Answers(EXTENSIONS, ""), Answers("CL_DEVICE_VERSION", "?"),
         Answers("CL_DEVICE_MAX_COMPUTE_UNITS", "0"), Lists("a"), Open("")];
    a_lower_version_can_be_accepted:
        [Answers("CL_DEVICE_VERSION", "OpenCL 3.0 CUDA"), Lists("a"), Answers("CL_DEVICE_VERSION", "OpenCL 1.2"), Lists("a"), Says("from 3.0 to 1.2"),
         Clear("a"), Restart(0), Lists("a"), Open("")];
    a_quarter_of_the_units_may_go_and_no_more:
        [Lists("a"), Answers("CL_DEVICE_MAX_COMPUTE_UNITS", "6"), Lists("a"), Open(""), Answers("CL_DEVICE_MAX_COMPUTE_UNITS", "5"), Lists("a"),
         Says("compute units went from 8 to 5")];
    a_processor_loses_no_capability:
        [AreCpus, Lists("a"), FewerUnits('a'), Lists("a"), Open("")];
    another_driver_may_count_units_in_its_own_way_but_must_keep_images:
        [Answers("CL_DEVICE_IMAGE_SUPPORT", "1"), Lists("a"), Uninstalled("nv"), FewerUnits('a'), MesaLists("a"), Open(""),
         Answers("CL_DEVICE_IMAGE_SUPPORT", "0"), MesaLists("a"), Open("capability_lost a")];

    a_wrong_result_follows_a_unique_id:
        [UniqueIds(&["x", "y"]), Lists("ab"), Fail("a", WrongResult), Moves('a', 'b'), Moves('b', 'a'), Reboot, Lists("ab"), Unhealthy("b")];
    a_spare_with_another_unique_id_is_sound_and_the_card_returns_with_its_wrong_result:
        [UniqueIds(&["x"]), Lists("a"), Fail("a", WrongResult), UniqueIds(&["y"]), Reboot, Lists("a"), Says("replaced by the card y"), Open(""),
         UniqueIds(&["x"]), Reboot, Lists("a"), Open("wrong_result a")];
    a_unique_id_that_two_cards_share_convicts_only_one:
        [UniqueIds(&["x", "x"]), Lists("ab"), Fail("a", WrongResult), Lists("ab"), Unhealthy("a"), Lists("b"), Restart(0), Lists("b"), Unhealthy("a")];
    a_stored_card_gains_its_unique_id_and_keeps_its_wrong_result:
        [MesaLists("ab"), MesaWrong("a"), SkipEvents, UniqueIds(&["x", "y"]), Restart(0), MesaLists("ab"), Events(""), Unhealthy("a"),
         Moves('a', 'b'), Moves('b', 'a'), Reboot, MesaLists("ab"), Unhealthy("b")];
}
