// rfms for C++17. rfms.h says what each call and field means, and which threads may use what.
//
// A failure throws rfms::Error. An exception from your callback ends the job and is thrown again to its
// caller. Handles own and move. Results are plain values that depend on nothing.

#ifndef RFMS_HPP
#define RFMS_HPP

#include <exception>
#include <filesystem>
#include <functional>
#include <limits>
#include <locale>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "rfms.h"

namespace rfms {

inline std::string_view version() { return rfms_version(); }
inline std::string_view simd_level() { return rfms_simd_level(); }

/// Why a call failed. Cancelling a job throws one too, with the status RFMS_CANCELLED.
class Error : public std::runtime_error {
public:
    Error(rfms_status status, const std::string &message, int system_code = 0)
        : runtime_error(message), status_(status), system_code_(system_code) {}
    rfms_status status() const noexcept { return status_; }
    int system_code() const noexcept { return system_code_; }

private:
    rfms_status status_;
    int system_code_;
};

// ---- Arguments

/// A parameter that takes any contiguous container, a braced list, or `{pointer, size}`. Do not store one.
template <class T> struct Span {
    T *data = nullptr;
    size_t size = 0;

    Span() = default;
    Span(T *first, size_t count) : data(first), size(count) {}
    Span(const std::initializer_list<std::remove_const_t<T>> &list) : Span(list.begin(), list.size()) {}
    template <class Items,
              class = std::enable_if_t<std::is_same_v<
                  const std::remove_pointer_t<decltype(std::data(std::declval<Items &>()))>, const T>>>
    Span(Items &&items) : Span(std::data(items), std::size(items)) {}
};

/// A parameter that takes UTF-8. It refuses a NUL, at which C would cut one id down to another.
struct Text {
    const char *data;

    Text(const char *text) : data(text) {}
    Text(const std::string &text) : data(text.c_str()) {
        if (const size_t place = text.find('\0'); place != text.npos) {
            throw Error(RFMS_ERROR_ARGUMENT, "a text has a NUL at byte " + std::to_string(place));
        }
    }
};

/// A view of your numbers, of any integer type, float or double. It cannot be made from a temporary
/// container.
class Matrix {
public:
    /// The strides count bytes.
    template <class T>
    Matrix(const T *data, size_t rows, size_t columns, ptrdiff_t row_stride, ptrdiff_t column_stride)
        : view_{data, element<T>(), rows, columns, row_stride, column_stride} {}

    template <class T> static Matrix row_major(const T *data, size_t rows, size_t columns) {
        return Matrix(rfms_row_major(data, element<T>(), rows, columns));
    }
    template <class T> static Matrix column_major(const T *data, size_t rows, size_t columns) {
        return Matrix(rfms_column_major(data, element<T>(), rows, columns));
    }
    template <class Cells> static Matrix row_major(const Cells &cells, size_t columns) {
        return row_major(std::data(cells), whole_rows(std::size(cells), columns), columns);
    }
    template <class Cells> static Matrix column_major(const Cells &cells, size_t columns) {
        return column_major(std::data(cells), whole_rows(std::size(cells), columns), columns);
    }
    template <class Cells> static Matrix row_major(const Cells &&, size_t) = delete;
    template <class Cells> static Matrix column_major(const Cells &&, size_t) = delete;

    size_t rows() const noexcept { return view_.rows; }
    size_t columns() const noexcept { return view_.columns; }
    const rfms_matrix *get() const noexcept { return &view_; }

private:
    explicit Matrix(const rfms_matrix &view) : view_(view) {}

    template <class T> static constexpr rfms_element element() {
        static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "cells must be integers, float or double");
        if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? RFMS_F32 : RFMS_F64;
        constexpr bool sign = std::is_signed_v<T>;
        if (sizeof(T) == 1) return sign ? RFMS_I8 : RFMS_U8;
        if (sizeof(T) == 2) return sign ? RFMS_I16 : RFMS_U16;
        if (sizeof(T) == 4) return sign ? RFMS_I32 : RFMS_U32;
        return sign ? RFMS_I64 : RFMS_U64;
    }
    static size_t whole_rows(size_t cells, size_t columns) {
        if (columns > 0 && cells % columns == 0) return cells / columns;
        throw Error(RFMS_ERROR_ARGUMENT, std::to_string(cells) + " cells do not fill rows of " +
                                             std::to_string(columns) + " columns");
    }

    rfms_matrix view_;
};

// ---- Results. Each is the record of its name in rfms.h; an array that is NULL there is empty here.

using Strings = std::vector<std::string>;
using Indexes = std::vector<size_t>;
using Audit = rfms_audit;
using ClassRates = rfms_class_rates;
using ColumnErrors = rfms_column_errors;
using CurvePoint = rfms_curve_point;
using Decision = rfms_decision;
using DetPoint = rfms_det_point;
using ForgeryRates = rfms_forgery_rates;
using Guess = rfms_guess;
using Interval = rfms_interval;
using MatchingRates = rfms_matching_rates;
using RocPoint = rfms_roc_point;
using Threshold = rfms_threshold;

struct Option {
    std::string key, value, syntax, range, help;
};
struct Categorical {
    size_t column;
    Strings categories;
};
struct Schema {
    size_t columns;
    Strings names;
    std::vector<Categorical> categorical;
};
struct Classes {
    Strings names;
    std::vector<int64_t> integers;
};
struct Labels {
    Classes classes;
    std::vector<uint32_t> indexes;
};
struct DatasetInfo {
    size_t rows;
    Schema schema;
    Labels labels, groups;
    std::vector<double> weights, usefulness;
    std::string label_column, summary;
    Strings notes;
    std::vector<bool> forged;
};
#ifdef RFMS_HAS_FILES
struct TextColumn {
    std::vector<double> cells;
    bool is_categorical;
    Strings categories;
    std::string id_reason, note;
};
#endif
struct FoundColumns {
    Indexes columns;
    Strings notes;
};
struct Round {
    size_t trees;
    Indexes columns;
    std::vector<double> scores;
};
struct Ranking {
    Indexes columns;
    std::vector<double> scores, stability;
    std::vector<Indexes> stands_for;
    Indexes probes;
    std::vector<Round> rounds;
    std::vector<CurvePoint> curve;
    Strings notes;
    std::string html;
};
struct Rates {
    double accuracy, balanced_accuracy;
    std::vector<ClassRates> classes;
};
struct Evaluation {
    size_t rows;
    Strings classes;
    size_t positive;
    Rates rates;
    double tpr, tnr, roc_auc, average_precision;
    std::vector<RocPoint> roc;
    Strings notes;
    std::string html;
    size_t repeated_rows;
};
struct SubgroupRates {
    std::string name;
    size_t people;
    double fmr, fnmr;
};
struct BiometricEvaluation {
    size_t training_people, enrolled_people, strangers;
    uint64_t mated, non_mated;
    double eer;
    std::vector<DetPoint> det;
    double fmr, fnmr, fpir, fnir;
    std::vector<double> cmc;
    Threshold verify_threshold, identify_threshold;
    Strings notes;
    size_t failures_to_enrol, unusual_probes;
    Interval eer_interval, fmr_interval, fnmr_interval;
    std::vector<double> template_fmrs;
    std::optional<ForgeryRates> forgeries;
    std::vector<ColumnErrors> by_columns;
    std::string html;
    double fte, fta, far, frr;
    std::vector<SubgroupRates> subgroups;

    /// The lowest false non-match rate of any threshold whose false match rate is at most `most_fmr`.
    double fnmr_at(double most_fmr) const;
};
struct ModelInfo {
    size_t full_width;
    Indexes needed;
    Schema schema;
    std::string label_column;
    Classes classes;
    size_t positive;
    double threshold;
    bool calibrated;
    size_t trees, nodes, extended_nodes, rank;
    double shrinkage;
    size_t rows;
    Strings option_keys, option_values;
    std::optional<Rates> estimate;
    size_t estimate_folds, unscored_rows;
    std::vector<uint64_t> importance_splits;
    std::vector<double> importance_gain, importance_permutation;
    Strings notes, tree_kinds;
    std::vector<double> held_out_scores;
    double session_share;
    std::vector<MatchingRates> matching_rates;
    double prevalence;
    std::vector<RocPoint> precision_recall;
};
struct Explanation {
    size_t rows, width;
    std::vector<double> values;
    std::vector<uint32_t> classes;
    std::string html;
};
struct GalleryInfo {
    Strings ids;
    size_t width;
    double target_fmr, target_fpir, target_forgery_rate;
};
struct Agreement {
    double share, spread;
    Indexes odd_rows;
};
struct Candidate {
    std::string id;
    Decision decision;
};
struct Search {
    std::vector<Candidate> candidates;
    bool unusual, mixed;
};
struct Duplicate {
    std::string first, second;
    double score;
    Threshold threshold;
};
struct Conversion {
    size_t people;
    double old_eer, converted_eer, enrolled_again_eer;
    Strings lost_forests, notes;
};

namespace detail {

/// Copies C's records into values. It is a struct so that each overload can see the others.
struct Copy {
    template <class T> static T of(const T &plain) { return plain; }
    static std::string of(const char *text) { return text ? text : ""; }
    template <class T> static auto of(const T *items, size_t count) {
        std::vector<decltype(of(*items))> copies;
        if (!items) return copies;
        copies.reserve(count);
        for (size_t i = 0; i < count; ++i) copies.push_back(of(items[i]));
        return copies;
    }
    static Strings of(const rfms_strings &r) { return of(r.items, r.count); }
    static Indexes of(const rfms_indexes &r) { return of(r.items, r.count); }
    static Option of(const rfms_option &r) { return {r.key, r.value, r.syntax, r.range, r.help}; }
    static std::vector<Option> of(const rfms_option_list &r) { return of(r.items, r.count); }
    static Candidate of(const rfms_candidate &r) { return {r.id, r.decision}; }
    static Search of(const rfms_candidates &r) { return {of(r.items, r.count), r.unusual, r.mixed}; }
    static std::vector<Search> of(const rfms_identified &r) { return of(r.items, r.count); }
    static Duplicate of(const rfms_duplicate &r) { return {r.first, r.second, r.score, r.threshold}; }
    static std::vector<Duplicate> of(const rfms_duplicates &r) { return of(r.items, r.count); }
    static Conversion of(const rfms_conversion &r) {
        return {r.people, r.old_eer, r.converted_eer, r.enrolled_again_eer, of(r.lost_forests), of(r.notes)};
    }
    static SubgroupRates of(const rfms_subgroup_rates &r) { return {r.name, r.people, r.fmr, r.fnmr}; }
    static Agreement of(const rfms_agreement &r) { return {r.share, r.spread, of(r.odd_rows)}; }
    static FoundColumns of(const rfms_found_columns &r) { return {of(r.columns), of(r.notes)}; }
    static Categorical of(const rfms_categorical &r) { return {r.column, of(r.categories)}; }
    static Classes of(const rfms_classes &r) { return {of(r.names, r.count), of(r.integers, r.count)}; }
    static Labels of(const rfms_labels &r, size_t rows) { return {of(r.classes), of(r.indexes, rows)}; }
    static Round of(const rfms_round &r) { return {r.trees, of(r.columns, r.count), of(r.scores, r.count)}; }
    static Schema of(const rfms_schema &r) {
        return {r.columns, of(r.names, r.columns), of(r.categorical, r.categorical_count)};
    }
    static Rates of(const rfms_rates &r, size_t classes) {
        return {r.accuracy, r.balanced_accuracy, of(r.classes, classes)};
    }
    static Explanation of(const rfms_explanation &r) {
        return {r.rows, r.width, of(r.values, r.rows * r.width), of(r.classes, r.rows), of(r.html)};
    }
    static GalleryInfo of(const rfms_gallery_info &r) {
        return {of(r.ids), r.width, r.target_fmr, r.target_fpir, r.target_forgery_rate};
    }
    // clang-format off
    static DatasetInfo of(const rfms_dataset_info &r) {
        return {r.rows, of(r.schema), of(r.labels, r.rows), of(r.groups, r.rows), of(r.weights, r.rows),
                of(r.usefulness, r.schema.columns), of(r.label_column), of(r.summary), of(r.notes),
                of(r.forged, r.rows)};
    }
    static Ranking of(const rfms_ranking &r) {
        return {of(r.columns, r.count), of(r.scores, r.count), of(r.stability, r.count),
                of(r.stands_for, r.count), of(r.probes), of(r.rounds, r.round_count),
                of(r.curve, r.curve_count), of(r.notes), of(r.html)};
    }
    static Evaluation of(const rfms_evaluation &r) {
        return {r.rows, of(r.classes), r.positive, of(r.rates, r.classes.count), r.tpr, r.tnr, r.roc_auc,
                r.average_precision, of(r.roc, r.roc_count), of(r.notes), of(r.html), r.repeated_rows};
    }
    static BiometricEvaluation of(const rfms_biometric_evaluation &r) {
        return {r.training_people, r.enrolled_people, r.strangers, r.det->mated, r.det->non_mated, r.det->eer,
                of(r.det->points, r.det->count), r.fmr, r.fnmr, r.fpir, r.fnir, of(r.cmc, r.enrolled_people),
                r.verify_threshold, r.identify_threshold, of(r.notes), r.failures_to_enrol, r.unusual_probes,
                r.eer_interval, r.fmr_interval, r.fnmr_interval, of(r.template_fmrs, r.enrolled_people),
                r.forgeries ? std::optional(*r.forgeries) : std::nullopt,
                of(r.by_columns, r.by_columns_count), of(r.html), r.fte, r.fta, r.far, r.frr,
                of(r.subgroups, r.subgroups_count)};
    }
    static ModelInfo of(const rfms_model_info &r) {
        const size_t width = r.needed.count;
        return {r.full_width, of(r.needed), of(r.schema), of(r.label_column), of(r.classes), r.positive,
                r.threshold, r.calibrated, r.trees, r.nodes, r.extended_nodes, r.rank, r.shrinkage, r.rows,
                of(r.option_keys), of(r.option_values),
                r.estimate ? std::optional(of(*r.estimate, r.classes.count)) : std::nullopt,
                r.estimate_folds, r.unscored_rows, of(r.importance_splits, width),
                of(r.importance_gain, width), of(r.importance_permutation, width), of(r.notes),
                of(r.tree_kinds), of(r.held_out_scores, r.held_out_count), r.session_share,
                of(r.matching_rates, r.matching_rates_count), r.prevalence,
                of(r.precision_recall, r.precision_recall_count)};
    }
    // clang-format on
};

/// Owns what the library allocated.
template <class T, void (*Free)(T *)> class Handle {
public:
    /// Takes over a pointer from the C interface.
    explicit Handle(T *pointer) noexcept : pointer_(pointer) {}
    /// The pointer, for the C interface. NULL once this has been moved from.
    T *get() const noexcept { return pointer_.get(); }

private:
    struct Deleter {
        void operator()(T *pointer) const noexcept { Free(pointer); }
    };
    std::unique_ptr<T, Deleter> pointer_;
};

/// Where a callback leaves its exception: in this thread's innermost call, as callbacks run on that thread.
inline thread_local std::exception_ptr *thrown = nullptr;

/// Runs a callback, and returns 0 if the job may go on. No exception reaches the library's frames.
template <class Callback> int shielded(Callback callback) noexcept {
    if (thrown && *thrown) return 1;
    try {
        return callback() ? 0 : 1;
    } catch (...) {
        if (thrown) *thrown = std::current_exception();
        return 1;
    }
}

/// Calls a C function that takes an error last, and throws if it or a callback failed.
template <class Function, class... Arguments> void call(Function function, const Arguments &...arguments) {
    rfms_error *error = nullptr;
    std::exception_ptr exception;
    std::exception_ptr *outer = std::exchange(thrown, &exception);
    const rfms_status status = function(arguments..., &error);
    thrown = outer;
    const Handle<rfms_error, rfms_error_free> owner(error);
    if (exception) std::rethrow_exception(exception);
    if (status != RFMS_OK) throw Error(status, rfms_error_message(error), rfms_error_system_code(error));
}

/// Calls a function whose output is a plain T.
template <class T, class... Arguments> T ask(const Arguments &...arguments) {
    T output{};
    call(arguments..., &output);
    return output;
}

/// Calls a function that fills an array of `length` items.
template <class T, class... Arguments> std::vector<T> fill(size_t length, const Arguments &...arguments) {
    std::vector<T> output(length);
    call(arguments..., output.data(), length);
    return output;
}

/// Calls a function that allocates its output. A job may still succeed after its last report has thrown.
template <class T, class... Arguments> T *make(void (*free)(T *), const Arguments &...arguments) {
    T *output = nullptr;
    try {
        call(arguments..., &output);
    } catch (...) {
        free(output);
        throw;
    }
    return output;
}

/// Calls a function whose output is a record, and returns that as a value.
template <class T, class... Arguments> auto record(void (*free)(T *), const Arguments &...arguments) {
    return Copy::of(*std::unique_ptr<T, void (*)(T *)>(make(free, arguments...), free));
}

/// Holds a path as UTF-8 for the length of a call.
class Path {
public:
    explicit Path(const std::filesystem::path &path) {
        const auto utf8 = path.u8string();
        text_.assign(utf8.begin(), utf8.end());
        static_cast<void>(Text(text_));
    }
    operator const char *() const noexcept { return text_.c_str(); }

private:
    std::string text_;
};

inline std::vector<const char *> pointers(const Strings &texts) {
    std::vector<const char *> result;
    for (const Text text : texts) result.push_back(text.data);
    return result;
}

inline Matrix column(const Matrix &values) { return values; }
template <class Values> Matrix column(const Values &values) { return Matrix::row_major(values, 1); }

/// A key with its value, which is text, a number or a bool.
struct Setting {
    std::string key, value;

    template <class Value> Setting(std::string name, const Value &given) : key(std::move(name)) {
        if constexpr (std::is_arithmetic_v<Value>) {
            std::ostringstream text;
            text.imbue(std::locale::classic());
            text.precision(std::numeric_limits<double>::max_digits10);
            text << +given;
            value = std::is_same_v<Value, bool> ? (given ? "true" : "false") : text.str();
        } else {
            value = given;
        }
    }
};

/// Options, by the command's flags without their dashes: `{{"n-trees", 200}, {"screen", "auto"}}`.
template <class T, T *(*New)(), void (*Free)(T *), auto Set, auto List>
class Options : public Handle<T, Free> {
public:
    using Handle<T, Free>::Handle;
    Options(std::initializer_list<Setting> settings = {}) : Handle<T, Free>(New()) {
        for (const Setting &setting : settings) apply(setting);
    }
    template <class Value> Options &set(std::string key, const Value &value) {
        apply({std::move(key), value});
        return *this;
    }
    /// Every key, with its value and help.
    std::vector<Option> list() const { return record(rfms_option_list_free, List, this->get()); }

private:
    void apply(const Setting &setting) {
        call(Set, this->get(), Text(setting.key).data, Text(setting.value).data);
    }
};

} // namespace detail

#define RFMS_OPTIONS(name) detail::Options<name, name##_new, name##_free, name##_set, name##_list>
using GalleryOptions = RFMS_OPTIONS(rfms_gallery_options);
using ProtocolOptions = RFMS_OPTIONS(rfms_protocol_options);
#ifdef RFMS_HAS_FILES
using ReadOptions = RFMS_OPTIONS(rfms_read_options);
#endif
using ScreenOptions = RFMS_OPTIONS(rfms_screen_options);
using SynthOptions = RFMS_OPTIONS(rfms_synth_options);
using TrainOptions = RFMS_OPTIONS(rfms_train_options);
#undef RFMS_OPTIONS

/// The regime of the RFMS paper's benchmark.
inline SynthOptions paper_synth_options() { return SynthOptions(rfms_synth_options_new_paper()); }

// ---- Progress and cancelling

/// A flag that stops the jobs that watch it. Copies share it, any thread may set it, and it stays set.
class Cancel {
public:
    void set() const noexcept { rfms_cancel_set(get()); }
    const rfms_cancel *get() const noexcept { return flag_.get(); }

private:
    std::shared_ptr<rfms_cancel> flag_{rfms_cancel_new(), rfms_cancel_free};
};

struct Progress {
    /// Lasts until the callback returns.
    std::string_view stage;
    uint64_t done, total;
};

/// Your hold on a job. Pass a lambda, a Cancel, or `{lambda, cancel}`. The lambda takes a Progress on the
/// thread that started the job, and returns either nothing or whether to go on.
class Monitor {
public:
    Monitor() = default;
    Monitor(const Cancel &cancel) : cancel_(cancel) {}
    template <class Report, class Result = std::invoke_result_t<Report &, const Progress &>>
    Monitor(Report report, std::optional<Cancel> cancel = {}) : cancel_(std::move(cancel)) {
        if constexpr (std::is_void_v<Result>) {
            report_ = [report = std::move(report)](const Progress &progress) mutable {
                report(progress);
                return true;
            };
        } else {
            report_ = std::move(report);
        }
    }

    /// Converts to the C interface's pointer, until the end of the expression.
    struct Raw : rfms_monitor {
        operator const rfms_monitor *() const noexcept { return this; }
    };
    Raw get() const noexcept {
        return {{report_ ? relay : nullptr, const_cast<Monitor *>(this), cancel_ ? cancel_->get() : nullptr}};
    }

private:
    static int relay(void *self, const char *stage, uint64_t done, uint64_t total) {
        return detail::shielded([&] { return static_cast<Monitor *>(self)->report_({stage, done, total}); });
    }

    std::function<bool(const Progress &)> report_;
    std::optional<Cancel> cancel_;
};

// ---- Data

class Model;

#ifdef RFMS_HAS_FILES
/// The headings of a file's columns that are no features. An empty one, but for the label's, leaves its
/// column out.
struct Headings {
    std::string label = "label", group, weight, forged;
};

/// Reads a column of your own table by the rules of CSV files, from its different `texts` and the `rows` with
/// each. Without `rows`, the texts are categories whatever they look like.
inline TextColumn read_text_column(Text name, const Strings &texts, Span<const size_t> rows = {}) {
    if (rows.size != 0 && rows.size != texts.size()) {
        throw Error(RFMS_ERROR_ARGUMENT, "rows must have one count for each text");
    }
    const detail::Handle<rfms_text_column, rfms_text_column_free> read(
        detail::make(rfms_text_column_free, rfms_text_column_read, name.data, detail::pointers(texts).data(),
                     texts.size(), rows.size ? rows.data : nullptr));
    const rfms_text_column &r = *read.get();
    using detail::Copy;
    return {Copy::of(r.cells, texts.size()), r.is_categorical, Copy::of(r.categories), Copy::of(r.id_reason),
            Copy::of(r.note)};
}
#endif

/// Features, and optionally labels, groups, weights, names and categories. The setters copy.
class Dataset : public detail::Handle<rfms_dataset, rfms_dataset_free> {
public:
    /// Fills `values` with one column's `rows` cells, the same every time.
    using ColumnSource = std::function<void(size_t column, double *values, size_t rows)>;

    /// Borrows the cells: keep them alive and unchanged while you use this dataset or a subset of it.
    explicit Dataset(const Matrix &features) : Dataset(from(rfms_dataset_new, features.get())) {}

    /// Owns the cells, which go row after row. Subsets share them.
    template <class T> Dataset(std::vector<T> cells, size_t columns) : Handle(nullptr) {
        const auto owned = std::make_shared<const std::vector<T>>(std::move(cells));
        *this = Dataset(Matrix::row_major(*owned, columns)).keeping(owned);
    }

    /// Computes each column when a job asks for it, on the thread that started the job. Subsets share
    /// `source`.
    static Dataset from_columns(size_t rows, size_t columns, ColumnSource source) {
        const rfms_column_fn relay = [](void *user, size_t column, double *values, size_t count) {
            return detail::shielded([&] {
                (*static_cast<ColumnSource *>(user))(column, values, count);
                return true;
            });
        };
        const auto owned = std::make_shared<ColumnSource>(std::move(source));
        return from(rfms_dataset_from_callback, rows, columns, relay, owned.get()).keeping(owned);
    }

    /// Compressed sparse columns, each list a container or a Matrix of one column. Borrows `values`.
    template <class Starts, class Rows, class Values>
    static Dataset from_sparse(size_t rows, const Starts &starts, const Rows &indexes, Values &&values) {
        static_assert(std::is_lvalue_reference_v<Values> || std::is_same_v<Values, Matrix>,
                      "the values must outlive the dataset");
        return from(rfms_dataset_from_sparse, rows, detail::column(starts).get(),
                    detail::column(indexes).get(), detail::column(values).get());
    }

    static Dataset synth(const SynthOptions &options = {}, const Monitor &monitor = {}) {
        return from(rfms_synth, options.get(), monitor.get());
    }

#ifdef RFMS_HAS_FILES
    static Dataset read(const std::filesystem::path &path, const ReadOptions &options = {},
                        const Monitor &monitor = {}) {
        return from(rfms_dataset_read, detail::Path(path), options.get(), monitor.get());
    }
    static Dataset read_like(const std::filesystem::path &path, const Dataset &training,
                             const ReadOptions &options = {}, const Monitor &monitor = {}) {
        return from(rfms_dataset_read_like, detail::Path(path), training.get(), options.get(), monitor.get());
    }
    static Dataset read_for_model(const std::filesystem::path &path, const Model &model,
                                  const ReadOptions &options = {}, const Monitor &monitor = {});
    /// The columns that no model should learn from: those of your table's `index`, row names and ID numbers.
    FoundColumns find_ids(Span<const size_t> index = {}) const {
        return detail::record(rfms_found_columns_free, rfms_dataset_find_ids, get(), index.data, index.size);
    }
    void write(const std::filesystem::path &path, Text label_column = "label",
               const Monitor &monitor = {}) const {
        detail::call(rfms_dataset_write, get(), detail::Path(path), label_column.data, monitor.get());
    }
    void write_with(const std::filesystem::path &path, const Headings &headings, size_t threads = 0,
                    const Monitor &monitor = {}) const {
        const auto given = [](const std::string &heading) {
            return heading.empty() ? nullptr : Text(heading).data;
        };
        detail::call(rfms_dataset_write_with, get(), detail::Path(path), Text(headings.label).data,
                     given(headings.group), given(headings.weight), given(headings.forged), threads,
                     monitor.get());
    }
#endif

    // Numbers come as a container or as a Matrix of one column. Labels may also be Strings.
    template <class Values = std::initializer_list<int64_t>> void set_labels(const Values &labels) {
        detail::call(rfms_dataset_set_labels, get(), detail::column(labels).get());
    }
    void set_labels(const Strings &labels) {
        detail::call(rfms_dataset_set_text_labels, get(), detail::pointers(labels).data(), labels.size());
    }
    template <class Values = std::initializer_list<int64_t>> void set_groups(const Values &groups) {
        detail::call(rfms_dataset_set_groups, get(), detail::column(groups).get());
    }
    /// 1 where a row is somebody's imitation of the person in its label, or else 0.
    template <class Values = std::initializer_list<int64_t>> void set_forged(const Values &forged) {
        detail::call(rfms_dataset_set_forged, get(), detail::column(forged).get());
    }
    template <class Values = std::initializer_list<double>> void set_weights(const Values &weights) {
        detail::call(rfms_dataset_set_weights, get(), detail::column(weights).get());
    }
    template <class Values = std::initializer_list<double>> void set_times(const Values &times) {
        detail::call(rfms_dataset_set_times, get(), detail::column(times).get());
    }
    void set_names(const Strings &names) {
        detail::call(rfms_dataset_set_names, get(), detail::pointers(names).data(), names.size());
    }
    void set_categories(size_t column, const Strings &names) {
        detail::call(rfms_dataset_set_categories, get(), column, detail::pointers(names).data(),
                     names.size());
    }

    Dataset select_rows(Span<const size_t> rows) const {
        return from(rfms_dataset_select_rows, get(), rows.data, rows.size).keeping(source_);
    }
    Dataset select_columns(Span<const size_t> columns) const {
        return from(rfms_dataset_select_columns, get(), columns.data, columns.size).keeping(source_);
    }

    size_t rows() const noexcept { return rows_; }
    size_t columns() const noexcept { return columns_; }
    DatasetInfo describe() const {
        return detail::record(rfms_dataset_info_free, rfms_dataset_describe, get());
    }
    /// A copy of the cells, row after row.
    std::vector<double> cells(const Monitor &monitor = {}) const {
        return detail::fill<double>(rows_ * columns_, rfms_dataset_cells, get(), monitor.get());
    }

private:
    explicit Dataset(rfms_dataset *pointer) : Handle(pointer) {
        rfms_dataset_info *info = detail::make(rfms_dataset_info_free, rfms_dataset_describe, get());
        rows_ = info->rows;
        columns_ = info->schema.columns;
        rfms_dataset_info_free(info);
    }
    template <class... Arguments> static Dataset from(const Arguments &...arguments) {
        return Dataset(detail::make(rfms_dataset_free, arguments...));
    }
    Dataset keeping(std::shared_ptr<const void> source) && {
        source_ = std::move(source);
        return std::move(*this);
    }

    std::shared_ptr<const void> source_;
    size_t rows_ = 0, columns_ = 0;
};

/// The bytes of a model, a gallery or a template. They are overwritten when this is destroyed.
class Bytes : public detail::Handle<rfms_bytes, rfms_bytes_free> {
public:
    using Handle::Handle;
    const uint8_t *data() const noexcept { return get() ? get()->data : nullptr; }
    size_t size() const noexcept { return get() ? get()->size : 0; }
    const uint8_t *begin() const noexcept { return data(); }
    const uint8_t *end() const noexcept { return data() + size(); }
};

// ---- Models

/// A parameter that takes full rows, a dataset, or `Rows::needed(matrix)`. Do not store one.
struct Rows : rfms_rows {
    Rows(const Matrix &rows) : rfms_rows{rows.get(), nullptr, nullptr}, count(rows.rows()) {}
    Rows(const Dataset &rows) : rfms_rows{nullptr, nullptr, rows.get()}, count(rows.rows()) {}
    static Rows needed(const Matrix &matrix) {
        Rows rows(matrix);
        std::swap(rows.full, rows.rfms_rows::needed);
        return rows;
    }

    size_t count;
};

/// A trained forest or matcher. Rows have all the columns of the training data, except in the calls that
/// end in `_needed`. Outputs go row after row, and `threads` of 0 is one a core.
class Model : public detail::Handle<rfms_model, rfms_model_free> {
public:
    explicit Model(rfms_model *pointer) : Handle(pointer) {
        const ModelInfo info = describe();
        classes_ = info.classes.names.size();
        width_ = info.needed.size();
    }
    static Model load(const std::filesystem::path &path) {
        return Model(detail::make(rfms_model_free, rfms_model_load, detail::Path(path)));
    }
    static Model from_bytes(Span<const uint8_t> bytes) {
        return Model(detail::make(rfms_model_free, rfms_model_from_bytes, bytes.data, bytes.size));
    }
    void save(const std::filesystem::path &path) const {
        detail::call(rfms_model_save, get(), detail::Path(path));
    }
#ifdef RFMS_HAS_FILES
    void save_onnx(const std::filesystem::path &path) const {
        detail::call(rfms_model_save_onnx, get(), detail::Path(path));
    }
#endif
    Bytes to_bytes() const { return Bytes(detail::make(rfms_bytes_free, rfms_model_to_bytes, get())); }
    ModelInfo describe() const { return detail::record(rfms_model_info_free, rfms_model_describe, get()); }

    /// A matcher for the device or site that recorded the `field` rows, which may have labels.
    Model adapted(const Dataset &field, size_t threads = 0, const Monitor &monitor = {}) const {
        return Model(
            detail::make(rfms_model_free, rfms_model_adapt, get(), field.get(), threads, monitor.get()));
    }

    // The same classifier, with its decision threshold moved to another target.
    Model with_target_tnr(double rate) const { return with_target(rate, 0, false); }
    Model with_target_tpr(double rate) const { return with_target(0, rate, false); }
    Model with_balanced_accuracy() const { return with_target(0, 0, true); }
    /// For any target, such as `{{"target-precision", 0.9}, {"prevalence", 0.01}}`.
    Model retarget(const TrainOptions &target) const {
        return Model(detail::make(rfms_model_free, rfms_model_retarget, get(), target.get()));
    }

    // `top` guesses a row: its label, then the most probable other classes.
    std::vector<Guess> predict(const Matrix &rows, size_t top = 1, size_t threads = 0,
                               const Monitor &monitor = {}) const {
        return each<Guess>(rfms_predict_full, rows, top, top, threads, monitor.get());
    }
    std::vector<Guess> predict(const Dataset &rows, size_t top = 1, size_t threads = 0,
                               const Monitor &monitor = {}) const {
        return each<Guess>(rfms_predict_dataset, rows, top, top, threads, monitor.get());
    }
    std::vector<Guess> predict_needed(const Matrix &rows, size_t top = 1, size_t threads = 0,
                                      const Monitor &monitor = {}) const {
        return each<Guess>(rfms_predict_needed, rows, top, top, threads, monitor.get());
    }

    std::vector<double> probabilities(const Matrix &rows, size_t threads = 0,
                                      const Monitor &monitor = {}) const {
        return each<double>(rfms_probabilities_full, rows, classes_, threads, monitor.get());
    }
    std::vector<double> probabilities(const Dataset &rows, size_t threads = 0,
                                      const Monitor &monitor = {}) const {
        return each<double>(rfms_probabilities_dataset, rows, classes_, threads, monitor.get());
    }
    std::vector<double> probabilities_needed(const Matrix &rows, size_t threads = 0,
                                             const Monitor &monitor = {}) const {
        return each<double>(rfms_probabilities_needed, rows, classes_, threads, monitor.get());
    }

    /// A forest's SHAP values: of the positive class of two, or else of each row's label, unless a class's
    /// index is given.
    Explanation explain(const Rows &rows, std::optional<size_t> class_index = {}, bool with_page = false,
                        size_t threads = 0, const Monitor &monitor = {}) const {
        return detail::record(rfms_explanation_free, rfms_explain, get(), &rows,
                              class_index ? static_cast<ptrdiff_t>(*class_index) : -1, with_page, threads,
                              monitor.get());
    }
    /// The same forest, explained against these rows.
    Model with_background(const Rows &rows, size_t threads = 0, const Monitor &monitor = {}) const {
        return Model(
            detail::make(rfms_model_free, rfms_model_with_background, get(), &rows, threads, monitor.get()));
    }
    /// For each row, the share of the needed columns that it lacks.
    std::vector<double> missing_shares(const Rows &rows) const {
        return detail::fill<double>(rows.count, rfms_model_missing_shares, get(), &rows);
    }

    /// Where `rows` has the columns that the model needs, with a note for each with unseen categories.
    FoundColumns find_columns(const Dataset &rows) const {
        return detail::record(rfms_found_columns_free, rfms_model_find_columns, get(), rows.get());
    }
    /// The columns that the model needs, as a gallery takes them.
    std::vector<double> needed_cells(const Dataset &rows) const {
        return each<double>(rfms_model_needed_cells, rows, width_);
    }

private:
    Model with_target(double tnr, double tpr, bool balanced) const {
        return Model(detail::make(rfms_model_free, rfms_model_with_target, get(), tnr, tpr, balanced));
    }

    /// Calls a function that writes `count` items for each row.
    template <class T, class Function, class Table, class... Arguments>
    std::vector<T> each(Function function, const Table &rows, size_t count,
                        const Arguments &...arguments) const {
        return detail::fill<T>(rows.rows() * count, function, get(), rows.get(), arguments...);
    }

    size_t classes_, width_;
};

#ifdef RFMS_HAS_FILES
inline Dataset Dataset::read_for_model(const std::filesystem::path &path, const Model &model,
                                       const ReadOptions &options, const Monitor &monitor) {
    return from(rfms_dataset_read_for_model, detail::Path(path), model.get(), options.get(), monitor.get());
}
#endif

/// Predicts single rows, each a container of float or double, without allocating. Make one for each thread.
class Predictor : public detail::Handle<rfms_predictor, rfms_predictor_free> {
public:
    explicit Predictor(const Model &model)
        : Handle(detail::make(rfms_predictor_free, rfms_predictor_new, model.get())) {}

    /// A row's label. If given, `probabilities` gets one for each class, and `top` the best guesses.
    template <class Row>
    Guess predict(const Row &row, Span<double> probabilities = {}, Span<Guess> top = {}) {
        return run(rfms_predictor_full_f32, rfms_predictor_full_f64, row, probabilities, top);
    }
    template <class Row>
    Guess predict_needed(const Row &row, Span<double> probabilities = {}, Span<Guess> top = {}) {
        return run(rfms_predictor_needed_f32, rfms_predictor_needed_f64, row, probabilities, top);
    }

private:
    template <class Single, class Double, class Row>
    Guess run(Single f32, Double f64, const Row &row, Span<double> probabilities, Span<Guess> top) {
        Guess label{};
        if (top.size == 0) top = Span<Guess>(&label, 1);
        const auto with = [&](auto function, auto cells) {
            detail::call(function, get(), cells.data, cells.size, top.data, top.size, probabilities.data,
                         probabilities.size);
        };
        if constexpr (std::is_convertible_v<const Row &, Span<const float>>) {
            with(f32, Span<const float>(row));
        } else {
            with(f64, Span<const double>(row));
        }
        return top.data[0];
    }
};

// ---- Jobs

inline Ranking screen(const Dataset &data, const ScreenOptions &options = {}, const Monitor &monitor = {}) {
    return detail::record(rfms_ranking_free, rfms_screen, data.get(), options.get(), monitor.get());
}

inline Model train(const Dataset &data, const TrainOptions &options = {}, const Monitor &monitor = {}) {
    return Model(detail::make(rfms_model_free, rfms_train, data.get(), options.get(), monitor.get()));
}

inline Model train_on_columns(const Dataset &data, Span<const size_t> columns,
                              const TrainOptions &options = {}, const Monitor &monitor = {}) {
    return Model(detail::make(rfms_model_free, rfms_train_on_columns, data.get(), columns.data, columns.size,
                              options.get(), monitor.get()));
}

inline Evaluation evaluate(const Dataset &data, size_t folds = 5, const TrainOptions &options = {},
                           const Monitor &monitor = {}) {
    return detail::record(rfms_evaluation_free, rfms_evaluate, data.get(), folds, options.get(),
                          monitor.get());
}

inline Evaluation evaluate_on(const Dataset &training, const Dataset &test, const TrainOptions &options = {},
                              const Monitor &monitor = {}) {
    return detail::record(rfms_evaluation_free, rfms_evaluate_on, training.get(), nullptr, size_t{0},
                          test.get(), options.get(), monitor.get());
}

inline Evaluation evaluate_on_columns(const Dataset &training, Span<const size_t> columns,
                                      const Dataset &test, const TrainOptions &options = {},
                                      const Monitor &monitor = {}) {
    // An empty vector's pointer may be NULL, which to C means every column.
    if (columns.size == 0) throw Error(RFMS_ERROR_ARGUMENT, "there are no columns to train on");
    return detail::record(rfms_evaluation_free, rfms_evaluate_on, training.get(), columns.data, columns.size,
                          test.get(), options.get(), monitor.get());
}

#ifdef RFMS_HAS_FILES
/// Writes the `html` of a ranking or an evaluation.
inline void save_report(Text html, const std::filesystem::path &path) {
    detail::call(rfms_report_save, html.data, detail::Path(path));
}
#endif

// ---- Biometrics

/// Trains a matcher on some of the people that the labels name, then enrols and probes the others.
inline BiometricEvaluation evaluate_biometric(const Dataset &data, const ProtocolOptions &protocol = {},
                                              const TrainOptions &options = {}, const Monitor &monitor = {}) {
    return detail::record(rfms_biometric_evaluation_free, rfms_evaluate_biometric, data.get(), protocol.get(),
                          options.get(), monitor.get());
}

inline double BiometricEvaluation::fnmr_at(double most_fmr) const {
    const rfms_det curve{mated, non_mated, eer, det.size(), det.data()};
    return detail::ask<double>(rfms_det_fnmr_at, &curve, most_fmr);
}

/// People enrolled with one matcher. Rows and probes hold the columns that the model needs, in its order.
/// Threads may match while others enrol, remove or save.
class Gallery : public detail::Handle<rfms_gallery, rfms_gallery_free> {
public:
    using Groups = Span<const int64_t>;
    static constexpr double no_fading = std::numeric_limits<double>::infinity();

    using Handle::Handle;
    explicit Gallery(const Model &model, const GalleryOptions &options = {})
        : Handle(detail::make(rfms_gallery_free, rfms_gallery_new, model.get(), options.get())) {}
    static Gallery load(const Model &model, const std::filesystem::path &path) {
        return Gallery(detail::make(rfms_gallery_free, rfms_gallery_load, model.get(), detail::Path(path)));
    }
    static Gallery from_bytes(const Model &model, Span<const uint8_t> bytes) {
        return Gallery(
            detail::make(rfms_gallery_free, rfms_gallery_from_bytes, model.get(), bytes.data, bytes.size));
    }
    void save(const std::filesystem::path &path) const {
        detail::call(rfms_gallery_save, get(), detail::Path(path));
    }
    Bytes to_bytes() const { return bytes(rfms_gallery_to_bytes); }
    GalleryInfo describe() const {
        return detail::record(rfms_gallery_info_free, rfms_gallery_describe, get());
    }
    /// The number of people.
    size_t size() const { return audit().people; }
    void set_options(const GalleryOptions &options) {
        detail::call(rfms_gallery_set_options, get(), options.get());
    }

    /// How well the rows agree with each other. Unusual rows that enrolment would refuse throw here too.
    Agreement agreement(const Matrix &rows) const { return agreement_with(nullptr, rows); }
    /// How well they agree with an enrolled person.
    Agreement agreement(Text id, const Matrix &rows) const { return agreement_with(id.data, rows); }
    /// Rows with equal `groups` are of one session. Without any, all are.
    Agreement enrol(Text id, const Matrix &rows, Groups groups = {}) {
        return put(agreement(rows), id, rows, groups, RFMS_PUT_NEW, no_fading);
    }
    /// Enrols a person in the place of whoever has this id.
    Agreement replace(Text id, const Matrix &rows, Groups groups = {}) {
        return put(agreement(rows), id, rows, groups, RFMS_PUT_REPLACE, no_fading);
    }
    Agreement enrol_with_forest(Text id, const Matrix &rows, const Dataset &background,
                                const TrainOptions &options = {}, const Monitor &monitor = {}) {
        Agreement found = agreement(rows);
        detail::call(rfms_gallery_enrol_with_forest, get(), id.data, rows.get(), background.get(),
                     options.get(), monitor.get());
        return found;
    }
    /// `half_life` new rows halve the weight of the old ones. Rows that are more likely somebody else's
    /// throw.
    Agreement add_rows(Text id, const Matrix &rows, double half_life = no_fading, Groups groups = {}) {
        return put(agreement(id, rows), id, rows, groups, RFMS_PUT_ADD, half_life);
    }
    void remove(Text id) { detail::call(rfms_gallery_remove, get(), id.data); }
    /// The number of rows that a person is enrolled from, or 0 if nobody has this id.
    uint64_t rows(Text id) const { return detail::ask<uint64_t>(rfms_gallery_rows, get(), id.data); }

    Bytes make_template(const Matrix &rows, Groups groups = {}) const {
        return bytes(rfms_gallery_make_template, rows.get(), GroupColumn(groups).get());
    }
    Bytes update_template(Span<const uint8_t> person, const Matrix &rows, double half_life = no_fading,
                          Groups groups = {}) const {
        return bytes(rfms_gallery_update_template, person.data, person.size, rows.get(),
                     GroupColumn(groups).get(), half_life);
    }
    Bytes export_template(Text id) const { return bytes(rfms_gallery_export_template, id.data); }
    void import_template(Text id, Span<const uint8_t> person) {
        detail::call(rfms_gallery_import_template, get(), id.data, person.data, person.size);
    }

    /// A rejection is no exception: read `accepted`.
    [[nodiscard]] Decision verify(Text id, Span<const double> probe) const {
        return detail::ask<Decision>(rfms_gallery_verify, get(), id.data, probe.data, probe.size);
    }
    [[nodiscard]] Decision verify_template(Span<const uint8_t> person, Span<const double> probe) const {
        return verify_template_rows(person, Matrix::row_major(probe.data, 1, probe.size));
    }
    /// One decision from the one or more rows of an attempt.
    [[nodiscard]] Decision verify_rows(Text id, const Matrix &rows) const {
        return detail::ask<Decision>(rfms_gallery_verify_rows, get(), id.data, rows.get());
    }
    [[nodiscard]] Decision verify_template_rows(Span<const uint8_t> person, const Matrix &rows) const {
        return detail::ask<Decision>(rfms_gallery_verify_template_rows, get(), person.data, person.size,
                                     rows.get());
    }
    /// Up to `top` accepted people, best first.
    [[nodiscard]] std::vector<Candidate> identify(Span<const double> probe, size_t top = 1) const {
        return search(rfms_gallery_identify, probe.data, probe.size, top).candidates;
    }
    [[nodiscard]] Search identify_rows(const Matrix &rows, size_t top = 1) const {
        return search(rfms_gallery_search, rows.get(), top, false);
    }
    /// A search for each row on its own. 0 `threads` is one a core.
    [[nodiscard]] std::vector<Search> identify_each(const Matrix &rows, size_t top = 1, size_t threads = 0,
                                                    const Monitor &monitor = {}) const {
        return detail::record(rfms_identified_free, rfms_gallery_identify_each, get(), rows.get(), top,
                              threads, monitor.get());
    }
    /// The `top` people who score highest, accepted or not.
    [[nodiscard]] std::vector<Candidate> nearest(Span<const double> probe, size_t top = 1) const {
        return nearest_rows(Matrix::row_major(probe.data, 1, probe.size), top).candidates;
    }
    [[nodiscard]] Search nearest_rows(const Matrix &rows, size_t top = 1) const {
        return search(rfms_gallery_search, rows.get(), top, true);
    }
    /// The pairs of ids that look like one person, best first, with `false_pairs` expected to be wrong. Its
    /// time grows with the square of the number of people.
    [[nodiscard]] std::vector<Duplicate> duplicates(double false_pairs = 0.1, size_t threads = 0,
                                                    const Monitor &monitor = {}) const {
        return detail::record(rfms_duplicates_free, rfms_gallery_duplicates, get(), false_pairs, threads,
                              monitor.get());
    }
    Threshold verify_threshold(uint64_t rows) const { return audit(rows).verify; }
    Threshold identify_threshold(uint64_t rows) const { return audit(rows).identify; }
    /// For attempts of one row, and a person who was enrolled from so many `rows`.
    Audit audit(uint64_t rows = 1) const { return detail::ask<Audit>(rfms_gallery_audit, get(), rows); }
    /// What each of the model's `full_width` columns says about a claim. Never show it to a claimant.
    std::vector<double> explain(Text id, const Matrix &rows, size_t full_width) const {
        return detail::fill<double>(full_width, rfms_gallery_explain, get(), id.data, rows.get());
    }
    /// The same people for a retrained or adapted `model`, by labelled `rows` from the device that enrolled
    /// them.
    std::pair<Gallery, Conversion> converted(const Model &model, const Dataset &rows, size_t threads = 0,
                                             const Monitor &monitor = {}) const {
        rfms_conversion *found = nullptr;
        Gallery moved(detail::make(rfms_gallery_free, rfms_gallery_convert, get(), model.get(), rows.get(),
                                   threads, monitor.get(), &found));
        const detail::Handle<rfms_conversion, rfms_conversion_free> owned(found);
        return {std::move(moved), detail::Copy::of(*found)};
    }

private:
    /// Converts to the C interface's column, or to NULL if it is empty.
    struct GroupColumn {
        rfms_matrix column;
        explicit GroupColumn(Groups groups) : column(rfms_row_major(groups.data, RFMS_I64, groups.size, 1)) {}
        const rfms_matrix *get() const { return column.rows ? &column : nullptr; }
    };

    Agreement put(Agreement found, Text id, const Matrix &rows, Groups groups, rfms_put how,
                  double half_life) {
        detail::call(rfms_gallery_put, get(), id.data, rows.get(), GroupColumn(groups).get(), how, half_life);
        return found;
    }

    Agreement agreement_with(const char *id, const Matrix &rows) const {
        return detail::record(rfms_agreement_free, rfms_gallery_agreement, get(), id, rows.get());
    }
    template <class Function, class... Arguments>
    Search search(Function function, const Arguments &...arguments) const {
        return detail::record(rfms_candidates_free, function, get(), arguments...);
    }
    template <class Function, class... Arguments>
    Bytes bytes(Function function, const Arguments &...arguments) const {
        return Bytes(detail::make(rfms_bytes_free, function, get(), arguments...));
    }
};

/// The detection error trade-off of people's scores against their own templates and against others'.
class Det : public detail::Handle<rfms_det, rfms_det_free> {
public:
    Det(Span<const double> mated, Span<const double> non_mated)
        : Handle(detail::make(rfms_det_free, rfms_det_new, mated.data, mated.size, non_mated.data,
                              non_mated.size)) {}
    double eer() const { return get()->eer; }
    double fnmr_at(double fmr) const { return detail::ask<double>(rfms_det_fnmr_at, get(), fmr); }
    std::vector<DetPoint> points() const { return detail::Copy::of(get()->points, get()->count); }
};

/// The results of one-to-many searches.
class Searches : public detail::Handle<rfms_searches, rfms_searches_free> {
public:
    Searches() : Handle(rfms_searches_new()) {}
    /// Counts one probe's scores against a whole gallery. `mate` is its own person's place; a stranger has
    /// none.
    void add(Span<const double> scores, std::optional<size_t> mate) {
        detail::call(rfms_searches_add, get(), scores.data, scores.size,
                     mate ? static_cast<ptrdiff_t>(*mate) : -1);
    }
    std::vector<double> cmc(size_t ranks) const {
        return detail::fill<double>(ranks, rfms_searches_cmc, get());
    }
    double fpir(double threshold) const { return detail::ask<double>(rfms_searches_fpir, get(), threshold); }
    double fnir(double threshold, size_t rank) const {
        return detail::ask<double>(rfms_searches_fnir, get(), threshold, rank);
    }
};

} // namespace rfms

#endif // RFMS_HPP
