#include "support.hpp"

namespace tapegp::testing {
namespace {

using Words = std::vector<std::string>;

Table read_text(std::string_view text, const TableOptions& options = {}) {
  return read_table(TemporaryFile(text).path, options);
}

bool notes(const Table& table, std::string_view text) {
  return std::ranges::any_of(table.notes, [&](const std::string& note) { return note.contains(text); });
}

/// "a,y", then `cell(i)` and a target for each row.
template <class Cell>
std::string one_column(int rows, const Cell& cell) {
  std::string text = "a,y\n";
  for (int i = 0; i < rows; ++i) text += cell(i) + "," + std::to_string(i * 37 % 101) + "\n";
  return text;
}

TEST_SUITE("tables") {
  TEST_CASE("a table reads the same however it was saved") {
    const std::string plain = "a,b,y\n1.5,2,3\n-0.25,5,6\n7,8,1e3\n";
    std::string utf16 = "\xFF\xFE";
    for (const char c : plain) utf16 += {c, '\0'};
    for (const std::string& text : Words{
             plain, utf16, "\xEF\xBB\xBF\"a\",\"b\",\"y\"\r\n\"1.5\",\"2\",\"3\"\r\n-.25,+5,6.\r\n7,8,1000",
             "a, b ,y\r 1.5 , 2 ,3\r\r-0.25,5,6\r7,8,1000\r,,\r",
             "sep=;\na;b;y;;\n1,5;2;3;;\n-0,25;5;6;;\n7;8;1000;;\n",
             "a,b,y\n\"1,5\",2,3\n\"-0,25\",5,6\n7,8,1000\n", "a\tb\ty\n1,5\t2\t3\n-0,25\t5\t6\n7\t8\t1000\n",
             "a|b|y\n1.5|2|3\n-0.25|5|6\n7|8|1000\n", "  a   b y\n 1.5 \t2  3 \n-0.25 5 6\n7 8 1000\n",
             "Sales, by \"region\"\nMade in 2024,,\n\na,b,y\n1.5,2,3\n-0.25,5,6\n7,8,1000\n",
             "# one, \"two\n# 3, 4, 5\na,b,y\n1.5,2,3\n# halfway\n-0.25,5,6\n7,8,1000\n",
             "# a b y\n1.5 2 3\n-0.25 5 6\n7 8 1000\n", ",a,,b,y\n,1.5,,2,3\n,-0.25,,5,6\n,7,,8,1000\n",
             ",a,b,y\n0,1.5,2,3\n1,-0.25,5,6\n2,7,8,1000\n",
             "\"a\" \"b\" \"y\"\n\"1\" 1.5 2 3\n\"2\" -0.25 5 6\n\"3\" 7 8 1000\n",
             "a,b,y\n1.5,2,3,\n-0.25,5,6,\n4,4,NA,\n7,8,1000,\n"}) {
      INFO(text);
      const Table table = read_text(text);
      CHECK(table.columns.input_names() == Words{"a", "b"});
      CHECK(table.rows.inputs == Numbers{1.5, 2, -0.25, 5, 7, 8});
      CHECK(table.rows.y == Numbers{3, 6, 1000});
    }
  }

  TEST_CASE("what is ambiguous names the option that settles it") {
    struct Case {
      const char* text;
      const char* message;
      TableOptions settled;
      double first_input;
    };
    for (const Case& c : std::vector<Case>{
             {"a,y\n1,2,9\n4,5,6\n", "2 names over 3 columns", {.file = {.row_names = true}}, 2},
             {"a,y\n1,2,9\n4,5,6\n", "`row_names = no`", {.file = {.row_names = false}}, 1},
             {"a;y\n1.234;5\n2.500;6\n", "`decimal = ", {.file = {.decimal = '.'}}, 1.234},
             {"a,y\n\"1,234\",5\n\"2,500\",6\n", "`decimal = ", {.file = {.decimal = ','}}, 1.234},
             {"a,y\n01/02/1970,5\n03/02/1970,6\n",
              "`date_format = %d/%m/%Y`",
              {.file = {.date_format = "%d/%m/%Y"}},
              31},
             {"2019,2020\n7,5\n4,6\n", "`header = yes`", {.file = {.header = true}}, 7},
             {"a,400\n7,5\n4,6\n", "`header = yes`", {.file = {.header = true}}, 7},
             {"Made,today\na,y\n7,5\n4,6\n3,2\n", "`skip`", {.file = {.skip = 1}}, 7},
             {"\xE9,y\n7,5\n4,6\n",
              "line 1: this is not text in UTF-8",
              {.file = {.encoding = "windows-1252"}},
              7},
             {"a,y\n7,5\n***,6\n8,1\n", "line 3, column 1 (a): '***'", {.file = {.missing = {"***"}}}, 7},
             {"a,y\n1,5\n2,6\n3+,1\n", "`text`", {.text = {"a"}}, 0},
             {"a,y\n$1,5\n$2,6\n", "not plain numbers", {.text = {"1"}}, 0},
             {"a,a,y\n7,1,5\n4,2,6\n", "two columns named 'a'", {.ignore = {"2"}}, 7},
             {"a,y,\n7,5,\n4,6,note\n", "`ignore = 3`", {.ignore = {"3"}}, 7}}) {
      INFO(std::string(c.text));
      CHECK_FAILS(InputError, c.message, read_text(c.text));
      CHECK(read_text(c.text, c.settled).rows.inputs[0] == c.first_input);
    }
  }

  TEST_CASE("a damaged or foreign file is refused, with the cause") {
    for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
             {"a,b,y\n1,2,3\n4,5\n6,7,8\n", "line 3: the count of cells is 2"},
             {"a,b,y\n1,2,3\n4,5,5,\n6,7,8\n", "line 3: the count of cells is 4"},
             {"a,b,y\n1,2,3\n4,\"5,6\n7,\"8\",9\n", "line 3: a quote is out of place"},
             {"a,b,y\n1,2,3\n4,\"5,6\n", "line 3: a quote is opened"},
             {"a,y\n1,2\ninf,3\n4,5\n", "'inf' is not a number"},
             {"a,y\n1.5,2\n\"1,234.5\",3\n4,5\n", "'1,234.5' is not a number"},
             {"a,y\n2024-01-20,2\n2024-02-30,3\n2024-03-20,5\n",
              "line 3, column 1 (a): '2024-02-30' is not a date"},
             {"a,y\nx,1\nz,2\nTotal,3\n", "line 4, column 1 (a): 'Total' seems to sum up"},
             {"a,y\n1,2\n5,3\n2,4\n7,3\n,12\n", "is the sum of the others"},
             {"a,y\n1,\n2,NA\n", "no rows with a value of 'y'"},
             {"PK\x03\x04", "save the table as CSV"},
             {"\x1F\x8B", "compressed"},
             {std::string(100'001, ',') + "a\n", "the limit is 100000"},
             {std::string(17 << 20, 'a'), "limit of 16 MB"},
             {one_column(100'001, [](int i) { return "id" + std::to_string(i); }),
              "limit of 100000 categories"},
             {one_column(30, [](int i) { return std::to_string(i) + " kg"; }),
              "'0 kg' are not plain numbers"},
             {one_column(20'000, [](int i) { return i == 19'000 ? "x" : std::to_string(i); }),
              "line 19002"}}) {
      const std::string& bytes = text;
      CHECK_FAILS(InputError, cause, read_text(bytes));
    }
  }

  TEST_CASE("a frame is read as its file is") {
    const Numbers sizes{1.5, std::nan(""), -9, 4}, seconds{0, 86400.5 * 2, -3600, std::nan("")},
        zips{7, 8, 7, 9}, y{1, 2, 3, 5};
    const Frame frame{{{"size", {}, row_major(sizes, 1)},
                       {"when", FrameColumn::Holds::seconds, row_major(seconds, 1)},
                       {"zip", {}, row_major(zips, 1)},
                       {"town", FrameColumn::Holds::text, {}, {"Oslo", " OSLO", "NA", "Bonn"}},
                       {"y", {}, row_major(y, 1)}}};
    const TableOptions options{.text = {"zip"}, .file = {.missing = {"-9"}}, .group = "zip"};
    const Table file = read_text(
        "size,when,zip,town,y\n1.5,1970-01-01,7,Oslo,1\n,1970-01-03 00:00:01,8,OSLO,2\n-9,1969-12-31 "
        "23:00,7,NA,3\n4,,9,Bonn,5\n",
        options);
    const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    for (const Table& table : {read_table(frame, options), read_queries(frame, file.columns, {})}) {
      CHECK(std::ranges::equal(table.rows.inputs, file.rows.inputs, same));
      CHECK(table.rows.groups == file.rows.groups);
      CHECK(table.columns.inputs[3].categories == Words{"Oslo", "Bonn"});
    }
  }

  TEST_CASE("a quoted cell can span lines, and hold quotes") {
    const Table table = read_text("a,y\n\"one\n\"\"two\"\"\n,three\" ,1\n \"b\",2\n");
    CHECK(table.columns.inputs[0].categories == Words{"one\n\"two\"\n,three", "b"});
    CHECK(table.rows.row_numbers == std::vector<Index>{2, 5});
  }

  TEST_CASE("dates become days, and times of day their fractions") {
    for (const auto& [cell, days] : {std::pair("1970-02-14", 44.0),
                                     {"14/02/1970 06:00", 44.25},
                                     {"2/14/1970 6:00 PM", 44.75},
                                     {"14.02.1970", 44},
                                     {"14-Feb-1970", 44},
                                     {"\"February 14, 1970\"", 44},
                                     {"1970-02-14T08:00:00.000+02:00", 44.25},
                                     {"1970-02-14T12:00:00Z", 44.5},
                                     {"1970-02", 31},
                                     {"18.00.00", 0.75},
                                     {"06:00", 0.25}}) {
      const Table table = read_text(std::string("a,y\n") + cell + ",1\n");
      CHECK(table.columns.inputs[0].kind == ColumnKind::time);
      CHECK(table.rows.inputs[0] == days);
    }
  }

  TEST_CASE("a code for missing values stops the reader, but a real extreme does not") {
    const auto with = [](const std::string& extreme) {
      return one_column(60, [&](int i) { return i % 10 == 0 ? extreme : std::to_string(1000 + i); });
    };
    for (const char* code : {"-200", "-1", "9999", "-999.9", "65535"})
      CHECK_FAILS(InputError, std::string("`missing = ") + code, read_text(with(code)));
    for (const char* real : {"0", "1060", "5123.292", "15", "1", "-273.15"})
      CHECK(read_text(with(real)).rows.inputs[0] == std::stod(real));
    CHECK_FAILS(
        InputError, "999 occurs",
        read_text(one_column(60, [](int i) { return std::to_string(i < 10 ? 998 + i % 2 : i % 20); })));
    CHECK(std::isnan(read_text(with("-200.0"), {.file = {.missing = {"-200"}}}).rows.inputs[0]));
    CHECK(read_text(with("-200"), {.not_missing = {-200}}).rows.inputs[0] == -200);
  }

  TEST_CASE("an index, a giveaway and time order are pointed out") {
    std::string text = "id,day,p,q,r,y\n";
    for (int i = 10; i < 30; ++i) {
      for (const std::string& cell :
           Words{std::to_string(i), "2020-01-" + std::to_string(i), std::to_string(i * i % 23),
                 std::to_string(i * i % 17), std::to_string(i % 3)})
        text += cell + ',';
      text += std::to_string(i * i % 23 + 2 * (i * i % 17)) + '\n';
    }
    const Table table = read_text(text);
    CHECK(notes(table, "id only numbers the rows"));
    CHECK(table.columns.input_names() == Words{"day", "p", "q", "r"});
    CHECK(notes(read_text(text + text.substr(text.find('\n') + 1)), "id only numbers the rows"));
    CHECK(notes(read_text(text, {.input = {"id"}}), "id counts the rows"));
    CHECK(notes(table, "exactly from p, q."));
    CHECK(notes(table, "time order, by day"));
    CHECK(read_text(text, {.ignore = {"id", "day", "q"}}).notes.empty());
  }

  TEST_CASE("a count of time, the only input and the levels of a design are not taken for row numbers") {
    const auto inputs = [](const char* header, int second) {
      std::string text = header;
      for (int i = 1; i <= 30; ++i)
        text += std::to_string(i) + ',' + std::to_string(i * second % 31) + ',' + std::to_string(i * i % 7) +
                '\n';
      return read_text(text).columns.input_names();
    };
    CHECK(inputs("n,b,y\n", 0) == Words{"b"});
    CHECK(inputs("week,b,y\n", 0) == Words{"week", "b"});
    CHECK(inputs("a,b,y\n", 7) == Words{"a", "b"});
    CHECK(inputs("NO2,b,y\n", 7) == Words{"NO2", "b"});
    CHECK(inputs("PassengerId,b,y\n", 7) == Words{"b"});
    CHECK(read_text(one_column(30, [](int i) { return std::to_string(i); })).columns.inputs.size() == 1);
  }

  TEST_CASE("spaces of any kind, and marks that cannot be seen, make no new category") {
    const Table table =
        read_text("c,y\nNew York,1\nNew\u00A0York,2\nnew  york\u202F,3\nNew\u200B York,4\nNewYork,5\n");
    CHECK(table.rows.inputs == Numbers{0, 0, 0, 0, 1});
  }

  TEST_CASE("empty rows and totals among queries keep their places") {
    const Columns columns = read_text("c,x,y\nAverage,1,2\nGood,2,3\nGood,3,5\nAverage,4,5\n").columns;
    const auto non_data = [&](const char* text) {
      const Table queries = read_queries(TemporaryFile(text).path, columns, {});
      std::string found = std::to_string(queries.rows.rows());
      for (const NonData& one : queries.non_data) found += ", " + std::to_string(one.row) + ' ' + one.reason;
      return found;
    };
    CHECK(non_data("c,x\n,\nGood,1\n\n \"\" , \nAverage,2\n,\n") ==
          "5, 0 empty row, 2 empty row, 4 empty row");
    CHECK(non_data("id,c,x\na,Good,1\nSubtotal,,1\nb,Good,2\nc,Good,2\nd,Good,2\nMean:,,2\n") ==
          "6, 1 total row, 5 total row");
    CHECK(non_data("c,x,y\nGood,1,2\nTotal,1,3\nGood,1,4\nGood,1,5\n,2,14\n") == "5");
    CHECK(non_data("x,c\n1,Good\nTotal,\n") == "2, 1 total row");
    CHECK(non_data("c,x,y\nGood,1,2\nGood,1,3\nGood,1,4\nGood,1,5\n,4,14\n") == "5, 4 total row");
  }

  TEST_CASE("the encoder learns from training rows alone, and treats later rows the same") {
    const Table table = read_text("c,x,y\nred,1,0\nRed,?,0\nblue,3,0\nblue,8,0\npink,2,0\ngrey,100,0\n");
    const Dataset training = table.rows.take(std::vector<Index>{0, 1, 2, 3, 4});
    const Encoder encoder = Encoder::learn(table.columns, training);
    const Encoder wide = Encoder::learn(table.columns, training, Encoder::Categories::indicators);
    const Dataset later =
        read_table(TemporaryFile("Y,extra,X,c\n0,a,,BLUE\n0,b,100,grey\n0,c,2,pink\n0,d,2,\n").path,
                   table.columns, {})
            .rows;
    CHECK(encoder.encode(later).inputs == Numbers{1, 3, 1, new_category, 100, 0, 2, 2, 0, 4, 2, 0});
    CHECK(encoder.encode(later).kinds ==
          std::vector{ColumnKind::category, ColumnKind::number, ColumnKind::number});
    CHECK(wide.encode(later).names == Words{"c", "c", "x", "x"});
    CHECK(wide.encode(later).inputs == Numbers{0, 1, 3, 1, 0, 0, 100, 0, 0, 0, 2, 0, 0, 0, 2, 0});
    CHECK(encoder.flags(later.x(), 0).empty());  // a fifth of the training rows have that gap
    CHECK(encoder.flags(later.x(), 3) == "missing value in c");
    CHECK(encoder.flags(later.x(), 1) == "new category in c; far value in x");
    CHECK(encoder.flags(later.x(), 2).empty());
  }

  TEST_CASE("with no header, columns match by position only where that is certain") {
    const Table table = read_text("9,5,1,7\n8,3,2,2\n", {.target = "1", .ignore = {"4"}});
    const auto inputs = [&](const char* text) {
      Numbers values;
      stream_table(TemporaryFile(text).path, table.columns, {}, {},
                   [&](const QueryBlock& block) { values = block.rows.inputs; });
      return values;
    };
    CHECK(inputs("9,5,1,7\n") == Numbers{5, 1});
    CHECK(inputs("5,1\n") == Numbers{5, 1});
    CHECK_FAILS(InputError, "needs all 4", inputs("5,1,7\n"));
  }

  TEST_CASE("random tables come back as they were written") {
    Random random(1);
    const Words labels{"plain", "two words", "a, b", "a;b", "say \"x\"", "two\nlines", "#tag", "é"};
    for (int trial = 0; trial < 300; ++trial) {
      const char separator = ",;\t| "[random.below(5)];
      const bool comma = separator != ',' && random.below(2) == 0;
      const std::string end = Words{"\n", "\r\n", "\r"}[random.below(3)];
      std::string text = Words{"", "A title\n\n", "# a comment\n"}[random.below(3)];
      text.append({'c', separator, 'x', separator, 'y'}).append(end);
      Words written;
      Numbers y;
      for (Index rows = 3 + random.below(20); rows > 0; --rows) {
        text += '"';
        for (const char c : written.emplace_back(labels[random.below(8)]))
          text += std::string(c == '"' ? 2 : 1, c);
        y.push_back(std::round(4096 * random.normal()) / 16);
        std::string numbers =
            separator + std::to_string(random.normal()) + separator + std::to_string(y.back());
        if (comma) std::ranges::replace(numbers, '.', ',');
        text.append("\"").append(numbers).append(end);
      }
      INFO(text);
      const Table table = read_text(text);
      REQUIRE(table.rows.y == y);
      CHECK(table.columns.input_names() == Words{"c", "x"});
      for (Index i = 0; i < table.rows.rows(); ++i)
        CHECK(table.columns.inputs[0].categories.at(static_cast<Index>(table.rows.x()(i, 0))) == written[i]);
    }
  }
}

}  // namespace
}  // namespace tapegp::testing
